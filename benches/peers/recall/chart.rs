//! Draws a scatter plot of recall quality against latency, as SVG.

const SVG_OPENING_TAG: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 430" font-family="sans-serif" font-size="13" fill="#333">"##;

pub struct Point {
    pub name: &'static str,
    pub milliseconds: f64,
    /// From 0 to 1.
    pub recall: f64,
}

pub fn draw_chart(points: &[Point]) -> String {
    let mut elements = vec![
        SVG_OPENING_TAG.to_owned(),
        r#"<rect width="760" height="430" fill="white"/>"#.to_owned(),
        draw_text(70.0, 24.0, "start", "Evidence recall@10 on LoCoMo"),
        draw_text(395.0, 416.0, "middle", "p50 at 100,000 messages, in milliseconds"),
    ];
    for tick in [0.01, 0.1, 1.0, 10.0, 100.0, 1000.0] {
        let x = compute_x(tick);
        elements.push(draw_grid_line(&format!("M{x:.0} 40V370")));
        elements.push(draw_text(x, 390.0, "middle", &tick.to_string()));
    }
    for tick in [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9] {
        let y = compute_y(tick);
        elements.push(draw_grid_line(&format!("M70 {y:.0}H720")));
        elements.push(draw_text(60.0, y + 4.0, "end", &tick.to_string()));
    }
    for (index, point) in points.iter().enumerate() {
        let x = compute_x(point.milliseconds);
        let y = compute_y(point.recall);
        let colour = if point.name.starts_with("Trilith") { "#23857a" } else { "#999" };
        // Labels alternate between below and above, so that adjacent ones do not overlap.
        let label_offset = if index.is_multiple_of(2) { 21.0 } else { -12.0 };
        elements.push(format!(r#"<circle cx="{x:.0}" cy="{y:.0}" r="6" fill="{colour}"/>"#));
        elements.push(draw_text(x, y + label_offset, "middle", point.name));
    }
    elements.join("\n") + "\n</svg>\n"
}

fn compute_x(milliseconds: f64) -> f64 {
    70.0 + 130.0 * (milliseconds.log10() + 2.0)
}

fn compute_y(recall: f64) -> f64 {
    370.0 - 550.0 * (recall - 0.3)
}

fn draw_text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{text}</text>"#)
}

fn draw_grid_line(path: &str) -> String {
    format!(r##"<path d="{path}" stroke="#e4e2dc"/>"##)
}

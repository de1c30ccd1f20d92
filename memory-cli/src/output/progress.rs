//! Progress bars. They are drawn on stderr, and only if it is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

fn create_bar(label: &'static str, total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_prefix(label).with_finish(ProgressFinish::AndClear)
}

pub fn create_byte_progress(label: &'static str, total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => create_bar(label, total, "{prefix} {wide_bar} {bytes}/{total_bytes} {eta}"),
        None => create_bar(label, total, "{prefix} {spinner} {bytes}"),
    }
}

pub fn create_step_progress() -> ProgressBar {
    create_bar("", None, "{prefix} {wide_bar} {pos}/{len} {eta}")
}

pub fn create_counter() -> ProgressBar {
    create_bar("", None, "{spinner} {human_pos} read, {per_sec:0} {prefix}")
}

//! Reads and rewrites the table in `memory/src/recall/rank/weights.rs`, as text.
//!
//! The fitted rows follow the comment `// Fitted`, up to the next comment. Each has the form
//! `(Bm25, [   0.9,   0.5,   0.0]),` with a column for each embedder mode.

use std::fmt;

use anyhow::{Context, Result};
use trilith::Signal;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../memory/src/recall/rank/weights.rs");

/// The source text of `weights.rs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WeightTable(String);

impl WeightTable {
    /// Reads the file from the source tree.
    pub fn load() -> Result<Self> {
        Ok(Self(std::fs::read_to_string(PATH).context(PATH)?))
    }

    /// Overwrites the file in the source tree.
    pub fn save(&self) -> Result<()> {
        std::fs::write(PATH, &self.0).context(PATH)
    }

    /// The signal of each fitted row, in order. Fails if a row names no variant of [`Signal`].
    pub fn list_fitted_signals(&self) -> Result<Vec<Signal>> {
        let lines = self.0.lines().skip_while(|line| !line.contains("// Fitted")).skip(1);
        let names = lines.map_while(|line| line.trim().strip_prefix('(')?.split(',').next());
        names.map(parse_signal).collect()
    }

    /// Sets one cell to `weight`, rounded to one decimal place.
    pub fn set_weight(&mut self, signal: Signal, column: usize, weight: f32) -> Result<()> {
        let (start, end) =
            self.find_cells(signal).with_context(|| format!("{PATH} has no row for {signal:?}"))?;
        let mut cells: Vec<f32> = self.0[start..end]
            .split(',')
            .map(|cell| cell.trim().parse())
            .collect::<Result<_, _>>()?;
        // Adding zero turns -0.0 into 0.0.
        cells[column] = (weight * 10.0).round() / 10.0 + 0.0;
        let cells: Vec<_> = cells.iter().map(|cell| format!("{cell:6.1}")).collect();
        self.0.replace_range(start..end, &cells.join(","));
        Ok(())
    }

    /// The start and end offsets of the text between the square brackets in the row of `signal`.
    fn find_cells(&self, signal: Signal) -> Option<(usize, usize)> {
        let row_start = self.0.find(&format!("({signal:?},"))?;
        let start = row_start + self.0[row_start..].find('[')? + 1;
        Some((start, start + self.0[start..].find(']')?))
    }
}

/// Writes only the rows.
impl fmt::Display for WeightTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in self.0.lines().filter(|line| line.trim().starts_with('(')) {
            writeln!(f, "{row}")?;
        }
        Ok(())
    }
}

fn parse_signal(name: &str) -> Result<Signal> {
    let signal = Signal::ALL.iter().find(|signal| format!("{signal:?}") == name);
    signal.copied().with_context(|| format!("`{name}` in {PATH} is not a `Signal`"))
}

//! The arguments and environment variables that configure a benchmark run.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;

fn get_data_directory() -> Option<PathBuf> {
    std::env::var_os("TRILITH_DATA").map(PathBuf::from)
}

/// Whether `TRILITH_DATA` is set.
pub fn has_data() -> bool {
    get_data_directory().is_some()
}

/// Returns [`has_data`]. If that is false, prints that `benchmark` is skipped for lack of
/// `requirement`.
pub fn check_data(benchmark: &str, requirement: &str) -> bool {
    if !has_data() {
        println!(
            "Skipped {benchmark}: it needs {requirement}. Set TRILITH_DATA as docs/benchmarks.md describes."
        );
    }
    has_data()
}

/// Opens the file `name` in the data directory, and decompresses it if `name` ends in `.gz`.
pub fn open_data_file(name: &str) -> Result<Box<dyn BufRead>> {
    let directory = get_data_directory().with_context(|| format!("`{name}` needs TRILITH_DATA"))?;
    let path = directory.join(name);
    let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    if name.ends_with(".gz") {
        return Ok(Box::new(BufReader::new(MultiGzDecoder::new(file))));
    }
    Ok(Box::new(BufReader::new(file)))
}

/// Creates and returns the directory that keeps the model and its vectors between runs.
pub fn get_cache_directory() -> Result<PathBuf> {
    let directory = match std::env::var_os("TRILITH_CACHE") {
        Some(directory) => PathBuf::from(directory),
        None => PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../target/bench-cache"),
    };
    std::fs::create_dir_all(&directory)?;
    Ok(directory)
}

/// Whether `name` is one of the command's arguments.
pub fn has_argument(name: &str) -> bool {
    std::env::args().any(|argument| argument == name)
}

/// Whether the arguments include `name`, or include none of `choices`.
pub fn is_selected(name: &str, choices: &[&str]) -> bool {
    has_argument(name) || !choices.iter().any(|choice| has_argument(choice))
}

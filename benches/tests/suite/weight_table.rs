//! `fit` must be able to parse and rewrite the library's weight table. No test saves the table.

use anyhow::Result;
use trilith::Signal;
use trilith_benches::weight_table::WeightTable;

#[test]
fn lists_only_fitted_signals() -> Result<()> {
    let signals = WeightTable::load()?.list_fitted_signals()?;
    assert_eq!(signals[..2], [Signal::Base, Signal::Bm25]);
    assert!(signals.contains(&Signal::TokenSimilarityWindow));
    assert!(!signals.contains(&Signal::Evidence));
    Ok(())
}

#[test]
fn rewrites_only_row_of_given_signal() -> Result<()> {
    let original = WeightTable::load()?;
    for signal in original.list_fitted_signals()? {
        let mut table = original.clone();
        table.set_weight(signal, 2, -76.54)?;
        let (old_text, new_text) = (original.to_string(), table.to_string());
        let changed_rows: Vec<_> = new_text.lines().filter(|row| !old_text.contains(row)).collect();
        assert_eq!(changed_rows.len(), 1, "{signal:?}");
        assert!(changed_rows[0].trim().starts_with(&format!("({signal:?},")));
        assert!(changed_rows[0].ends_with(", -76.5]),"), "{}", changed_rows[0]);
    }
    Ok(())
}

#[test]
fn keeps_rows_aligned_after_rewrite() -> Result<()> {
    let mut table = WeightTable::load()?;
    table.set_weight(Signal::Bm25, 0, -12.3)?;
    let mut row_widths: Vec<_> = table.to_string().lines().map(str::len).collect();
    row_widths.dedup();
    assert_eq!(row_widths.len(), 1, "{table}");
    Ok(())
}

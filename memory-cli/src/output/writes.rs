//! The text output of `note`, `log`, `ingest`, `pin`, `broadcast` and `inbox`.

use std::fmt::{self, Write as _};

use trilith::ops::{Id, Inbox};
use trilith::{Ingested, Receipt, Written};

use super::{TextOutput, print_warning};

impl TextOutput for Id {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{}", self.id)
    }
}

impl TextOutput for Written {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        warn_of_secrets(self.masked);
        writeln!(out, "{}", self.path)
    }
}

impl TextOutput for Receipt {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        warn_of_secrets(self.masked);
        writeln!(out, "{}", self.id)
    }
}

fn warn_of_secrets(masked_count: usize) {
    if masked_count > 0 {
        print_warning(format_args!("secrets masked: {masked_count}"));
    }
}

impl TextOutput for Inbox {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        for broadcast in &self.broadcasts {
            writeln!(out, "{broadcast}")?;
        }
        Ok(())
    }
}

impl TextOutput for Ingested {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let Self { added, unchanged, forgotten, blank, rejected, masked, .. } = self;
        write!(out, "{added} added, {unchanged} unchanged, ")?;
        for (count, label) in [(forgotten, "blocked as forgotten or expired"), (blank, "blank")] {
            if *count > 0 {
                write!(out, "{count} {label}, ")?;
            }
        }
        writeln!(out, "{rejected} rejected, {masked} secrets masked")
    }
}

//! `recall` and `context`.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use trilith::ops::{self, Op};
use trilith::{Handle, Recall, limits};

use super::context::CommandContext;
use super::stdin::{open_stdin, read_argument_or_stdin};
use crate::args::RecallArgs;
use crate::output;

impl CommandContext {
    pub(super) fn run_context(&self, task: String) -> Result<()> {
        let task = read_argument_or_stdin(task)?;
        let session = self.open_recall_session()?;
        self.printer.print_response(&ops::Render(task.into()).run(&session)?)
    }

    pub(super) fn run_recall(&self, args: &RecallArgs) -> Result<()> {
        let session = self.open_recall_session()?;
        if args.query != "-" {
            return self.recall_and_print(&session, &args.query, args);
        }
        // The limit leaves room for the line ending. A truncated line is still too long for `recall`.
        let max_line_bytes = limits::QUERY.bytes as u64 + 2;
        let mut input = BufReader::new(open_stdin());
        let mut line = Vec::new();
        for line_number in 1.. {
            line.clear();
            if input.by_ref().take(max_line_bytes).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let query = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(&line));
            self.recall_and_print(&session, &query, args)
                .with_context(|| format!("line {line_number}"))?;
        }
        Ok(())
    }

    fn open_recall_session(&self) -> Result<Handle> {
        let session = self.open_session(&self.open_with_model()?)?;
        self.warn_of_unknown_names(&session)?;
        Ok(session)
    }

    fn recall_and_print(&self, session: &Handle, query: &str, args: &RecallArgs) -> Result<()> {
        let context = build_recall(query, args)?.run(session)?;
        if !self.printer.json {
            for failure in &context.degraded {
                output::print_warning(format_args!("without {}: {}", failure.part, failure.reason));
            }
        }
        if args.render {
            self.printer.print_response(&context.render())
        } else {
            self.printer.print_response(&context)
        }
    }
}

fn build_recall(query: &str, args: &RecallArgs) -> Result<Recall> {
    let mut recall = Recall::new(query).limit(args.limit);
    recall.now = args.now;
    recall.as_of = args.as_of;
    recall.since = args.since;
    recall.until = args.until;
    recall.around.clone_from(&args.around);
    recall.explain = args.explain;
    if !args.group.is_empty() {
        recall.groups = Some(args.group.clone());
    }
    if !args.layer.is_empty() {
        recall.layers = serde_json::from_value(args.layer.clone().into())?;
    }
    Ok(recall)
}

//! `relive compact`

use relive_projections::Result;
use relive_projections::text::count;
use serde_json::json;

use crate::output::{bytes, progress};
use crate::{Context, Exit, Output};

/// Pack the log into less space. Nothing is lost, and servers keep running
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  relive compact\n  relive compact --dry-run")]
pub(crate) struct Compact {
    /// Say what it would save, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Compact {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let (store, bar) = (context.untouched_store()?, progress("packing"));
        let done = if self.dry_run { store.log().estimate_compaction(bar) } else { store.log().compact(bar) }?;
        let json = json!({"bytes_before": done.bytes_before, "bytes_after": done.bytes_after, "segments": done.segments, "dry_run": self.dry_run});
        if !out.as_json(&json) {
            let verb = if self.dry_run { "Would pack" } else { "Packed" };
            out.line(format!(
                "{verb} {}: {} -> {}",
                count(done.segments, "segment"),
                bytes(done.bytes_before),
                bytes(done.bytes_after)
            ));
        }
        Ok(Exit::Fine)
    }
}

//! `relive verify`

use relive_log::Head;
use relive_projections::text::count;
use relive_projections::{Result, Store};
use serde_json::json;

use crate::output::{BAD, GOOD, PLAIN, progress, warn};
use crate::{Context, Exit, Output};

/// Check every checksum, digest and link of the log. Changes nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  relive verify\n  relive verify --against \"$(cat ~/heads/today)\"")]
pub(crate) struct Verify {
    /// A head that `relive head` printed earlier, which must still be part of this history
    #[arg(long, value_name = "SEQ:HASH")]
    against: Option<Head>,
}

impl Verify {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        // A node first catches up. A store that does not open is for the check to explain.
        context.untouched_store().ok();
        let report =
            relive_log::verify(Store::log_folder(&context.place()?.folder), self.against, progress("verifying"))?;
        let damage = report.damage.iter().map(|damage| {
            json!({"segment": damage.segment, "offset": damage.offset, "seq": damage.seq, "message": damage.to_string()})
        });
        let problems: Vec<_> =
            damage.chain(report.mismatch.iter().map(|mismatch| json!({"message": mismatch}))).collect();
        if report.unfinished_bytes > 0 {
            warn(format!(
                "{} bytes of a commit that was cut off follow the head; it was never acknowledged",
                report.unfinished_bytes
            ));
        }
        report
            .torn_tails
            .iter()
            .for_each(|file| warn(format!("a commit that was cut off is kept in {file}, which you may delete")));
        let head = report.head.map(|head| head.to_string());
        let json = json!({
            "ok": report.is_ok(), "problems": problems, "events": report.events, "segments": report.segments, "head": head,
            "removed": report.removed, "unfinished_bytes": report.unfinished_bytes, "torn_tails": report.torn_tails,
        });
        if !out.as_json(&json) {
            for problem in &problems {
                out.styled(&[(BAD, &"problem: "), (PLAIN, &problem["message"].as_str().unwrap_or_default())]);
            }
            let checked =
                format!("{} in {}", count(report.events as usize, "event"), count(report.segments, "segment"));
            match head.filter(|_| report.is_ok()) {
                Some(head) => out.styled(&[(GOOD, &"ok: "), (PLAIN, &format!("{checked}, ending at {head}"))]),
                None => out.line(format!(
                    "{}, after checking {checked}. Nothing was changed.",
                    count(problems.len(), "problem")
                )),
            }
            if !report.damage.is_empty() {
                out.line(
                    "The check of a segment ends at its first damage. `relive salvage DIR` names every lost event.",
                );
            }
        }
        Ok(Exit::fine_if(report.is_ok()))
    }
}

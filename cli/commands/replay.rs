//! `relive replay`

use relive_mcp::replay::{self, Replayed, Verdict};
use relive_projections::{Result, runs};

use super::runs::{asked, got, run_json, step_json};
use crate::context::At;
use crate::output::{BAD, BOLD, GOOD, brief, progress};
use crate::{Context, Exit, Output};

/// Compute each read of a run again, and compare it with what was served. Writes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  relive replay nightly-42\n\nIt exits with 1 if any step diverged.")]
pub(crate) struct Replay {
    /// The run
    run: String,

    #[command(flatten)]
    at: At,
}

impl Replay {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let store = context.store()?;
        let view = self.at.view(&store)?;
        let run = runs::run(&view, &self.run)?;
        let steps = replay::run(context.host()?, &view, &run, &mut progress("replaying"))?;
        let total = |verdict| steps.iter().filter(|step| step.verdict == verdict).count();
        let exit = Exit::fine_if(total(Verdict::Diverged) == 0);
        if out.json {
            let mut json = run_json(&run);
            json["ok"] = (exit == Exit::Fine).into();
            json["steps"] = (1..).zip(&steps).map(|(number, step)| replayed_json(number, step)).collect();
            out.as_json(&json);
            return Ok(exit);
        }
        let row = |(number, step): (usize, &Replayed)| {
            [number.to_string(), step.step.tool.clone(), asked(&step.step), got(&step.step), step.verdict.to_string()]
        };
        out.table(
            ["step", "tool", "asked", "got", "verdict"],
            (1..).zip(&steps).map(row).collect(),
            "It called no tool.",
        );
        for (number, (line, served, now)) in
            (1..).zip(&steps).filter_map(|(number, step)| Some((number, step.difference()?)))
        {
            out.styled(&[(BOLD, &format!("Step {number} differs from line {line}:"))]);
            out.styled(&[(BAD, &format!("  served: {}", brief(served, 200)))]);
            out.styled(&[(GOOD, &format!("  now:    {}", brief(now, 200)))]);
        }
        let totals = Verdict::ALL
            .iter()
            .filter(|verdict| total(**verdict) > 0)
            .map(|verdict| format!("{} {verdict}", total(*verdict)));
        out.line(totals.collect::<Vec<_>>().join(", "));
        Ok(exit)
    }
}

fn replayed_json(number: usize, replayed: &Replayed) -> serde_json::Value {
    let mut json = step_json(number, replayed.seq, &replayed.step);
    json["verdict"] = replayed.verdict.to_string().into();
    if let Some(now) = &replayed.recomputed {
        json["recomputed"] = now.as_str().into();
    }
    json
}

//! Replay: each read of a run is computed again, at its recorded position and clock, and compared with what was served.
//! It writes nothing and calls no language model.

mod without;

use relive_projections::runs::{self, Effect, Outcome, Part, Run, Step};
use relive_projections::{Result, Seq, View};
use serde::Serialize;

pub use without::without;

use crate::{Host, Reply, Set, Tool, agent, catalogue};

/// How a step ended in a replay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The log gives exactly what was served.
    Matched,
    /// The log gives something else.
    Diverged,
    /// It cannot be compared, or differs, because data has been erased or has expired since.
    Erased,
    /// It is shown and not checked, since it is a write or its result came from outside the log.
    Recorded,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// One step, replayed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Replayed {
    /// Its event.
    pub seq: Seq,
    /// What was recorded.
    pub step: Step,
    /// How it ended.
    pub verdict: Verdict,
    /// What the log gives now, if that differs.
    pub recomputed: Option<String>,
    /// In a replay without another run, the things that it was served which a conflict kept from being reverted.
    pub unreverted: Vec<String>,
}

impl Replayed {
    /// The first line that differs: its number, as it was served, and as it is now.
    pub fn difference(&self) -> Option<(usize, &str, &str)> {
        let (Outcome::Text(served), Some(now)) = (&self.step.result, &self.recomputed) else { return None };
        let (mut served, mut now) = (served.split('\n'), now.split('\n'));
        let pairs = (1..).map(|line| (line, served.next(), now.next()));
        let (line, served, now) = pairs.into_iter().find(|(_, served, now)| served != now || served.is_none())?;
        Some((line, served.unwrap_or_default(), now.unwrap_or_default()))
    }
}

/// Replays every step of `run`. `progress` gets the number done and their total.
pub fn run(host: &Host, view: &View<'_>, run: &Run, progress: &mut dyn FnMut(u64, u64)) -> Result<Vec<Replayed>> {
    let steps = (1..).zip(&run.steps).inspect(|(number, _)| progress(*number, run.steps.len() as u64));
    steps.map(|(_, seq)| step(host, view, *seq)).collect()
}

fn step(host: &Host, view: &View<'_>, seq: Seq) -> Result<Replayed> {
    let step = runs::step(view, seq)?;
    let (verdict, recomputed) = match step.part {
        _ if step.erased => (Verdict::Erased, None),
        Part::End(start) if step.tool == agent::TOOL && view.has_forgotten(start)? | view.has_forgotten(step.at)? => {
            let is_same = agent::replay(host, view, start).is_ok_and(|again| again.difference.is_none());
            (if is_same { Verdict::Matched } else { Verdict::Erased }, None)
        }
        // The end of a run of the agent holds if its loop, driven again, comes to the same answer and evidence.
        Part::End(start) if step.tool == agent::TOOL && !step.failed => {
            let again = agent::replay(host, view, start)?;
            (
                again.difference.map_or(Verdict::Matched, |it| it.2),
                again.end.map(|end| serde_json::json!(end).to_string()),
            )
        }
        _ => check(host, view, &step).map(|(verdict, reply)| (verdict, reply.map(|reply| reply.text)))?,
    };
    Ok(Replayed {
        seq,
        step,
        verdict,
        recomputed: recomputed.filter(|_| verdict != Verdict::Matched),
        unreverted: Vec::new(),
    })
}

/// One step's verdict, and what it gives now if it can be computed again.
pub(crate) fn check(host: &Host, view: &View<'_>, step: &Step) -> Result<(Verdict, Option<Reply>)> {
    let tool = Tool::named(&step.tool).filter(|_| step.effect == Effect::Read && !step.arguments.is_null());
    if step.erased || (tool.is_some() && step.at < view.horizon()) {
        return Ok((Verdict::Erased, None));
    }
    let reply = tool.map(|tool| catalogue::recompute(host, view.at(step.at)?, tool, step)).transpose()?.flatten();
    let verdict = match &reply {
        None => Verdict::Recorded,
        Some(reply) if reply.failed == step.failed && step.result.is(&reply.text) => Verdict::Matched,
        Some(_) if view.has_forgotten(step.at)? => Verdict::Erased,
        // It told of versions or runs, and some have expired since.
        Some(_) if view.horizon() > Seq(0) && tool.is_some_and(|tool| tool.set == Set::History) => Verdict::Erased,
        // It asked about a position that has expired since.
        Some(reply) if reply.failed && view.horizon() > Seq(0) && reply.text.contains("horizon") => Verdict::Erased,
        Some(_) => Verdict::Diverged,
    };
    Ok((verdict, reply))
}

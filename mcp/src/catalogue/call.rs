//! One call, from its arguments to its step in the log.

use std::panic::{AssertUnwindSafe, catch_unwind};

use relive_projections::runs::{Effect, Outcome, Step};
use relive_projections::{Batch, Error, Key, Micros, Result, Store, View};
use serde_json::Value;

use super::{Reply, Tool, arguments};
use crate::host::is_repeatable;
use crate::limits::RECORD_PATIENCE;
use crate::{Caller, Host};

/// What a handler works with.
pub(crate) struct Call<'a> {
    store: &'a Store,
    /// The state to read: the head, or where `as_of` points.
    pub(crate) view: View<'a>,
    /// `None` in a replay, which writes nothing.
    caller: Option<&'a Caller>,
    /// The step so far, without its result.
    step: Step,
    /// A notice on the arguments that were ignored.
    ignored: Option<String>,
    recorded: bool,
}

/// Runs a tool for `caller`, and records the step.
pub(crate) fn call(host: &Host, caller: &Caller, name: &str, arguments: Value) -> Reply {
    let tool = Tool::find(caller, name);
    let effect = tool.as_ref().map_or(Effect::Other, |tool| tool.effect);
    let is_recorded = effect == Effect::Write || caller.records_reads;
    let called = || {
        let store = if is_recorded && !caller.read_only { host.store_or_create()? } else { host.store_or_scratch()? };
        let view = store.view()?;
        let too_deep = arguments::check_depth(&arguments);
        let arguments = if too_deep.is_ok() { arguments } else { Value::Null };
        let name = relive_projections::text::clip(name, 200);
        let step = Step::new(name, effect, arguments, view.position(), Micros::now(), caller.cap);
        let mut call = Call { store: &store, view, caller: Some(caller), step, ignored: None, recorded: false };
        let result = too_deep.and(tool).inspect_err(|_| call.mark_unrepeatable()).and_then(|tool| call.run(tool));
        Ok(call.finish(result, is_recorded))
    };
    called().unwrap_or_else(|error| Reply::failure(&error))
}

/// What a recorded read gives when it is computed again on `view`, with its own clock and cap.
pub(crate) fn recompute(store: &Store, view: View<'_>, tool: &Tool, step: &Step) -> Result<Reply> {
    let mut call = Call { store, view, caller: None, step: step.clone(), ignored: None, recorded: true };
    call.run(tool).or_else(|error| if is_repeatable(&error) { Ok(Reply::failure(&error)) } else { Err(error) })
}

impl Call<'_> {
    pub(crate) fn cap(&self) -> usize {
        self.step.cap
    }

    /// Names what a write is for, so that the audit of that thing shows a refusal.
    pub(crate) fn aim(&mut self, key: impl Into<Key>) {
        self.step.target = Some(key.into());
    }

    /// Commits what `decide` adds to its batch, with this call's step, and returns once that is on disk. `decide` runs
    /// again if another writer gets in first.
    pub(crate) fn commit(
        &mut self,
        mut decide: impl FnMut(&Self, &View<'_>, &mut Batch<'_>) -> Result<Reply>,
    ) -> Result<Reply> {
        let caller = self.caller.expect("replay runs no tool that writes");
        let reply = self.store.write(&caller.author, |view, batch| {
            let reply = decide(self, view, batch)?;
            let mut step = self.step_with(&self.noted(reply.clone()));
            step.at = view.position();
            batch.push(step);
            Ok::<_, Error>(reply)
        });
        // After any other failure the store cannot be written, or it is not known whether the step is in it.
        self.recorded = reply.as_ref().err().is_none_or(|error| !is_refusal(error));
        reply
    }

    fn run(&mut self, tool: &Tool) -> Result<Reply> {
        let writes = self.step.effect == Effect::Write;
        if writes && self.caller.is_none_or(|caller| caller.read_only) {
            return Err(Error::invalid(
                format!("{} writes, and this connection is read-only", tool.name),
                "use one that may write",
            ));
        }
        let arguments = arguments::conform(tool, self.step.arguments.clone())?;
        if !arguments.ignored.is_empty() {
            let names = arguments.ignored.iter().take(10).cloned().collect::<Vec<_>>().join(", ");
            self.ignored = Some(format!("Ignored, because {} takes no such argument: {names}.", tool.name));
        }
        match arguments.as_of {
            Some(_) if writes => {
                return Err(Error::invalid("the past cannot be changed, so a write takes no `as_of`", "leave it out"));
            }
            Some(when) => self.view = when.resolve(&self.view, self.step.clock)?,
            None => {}
        }
        catch_unwind(AssertUnwindSafe(|| (tool.handler)(self, arguments.value))).unwrap_or_else(|_| {
            self.mark_unrepeatable();
            Err(Error::invalid(
                format!("{} met a fault in relive itself", tool.name),
                "its stderr has the details; please report them",
            ))
        })
    }

    fn mark_unrepeatable(&mut self) {
        if self.step.effect == Effect::Read {
            self.step.effect = Effect::Other;
        }
    }

    fn noted(&self, reply: Reply) -> Reply {
        self.ignored.iter().fold(reply, Reply::noting)
    }

    fn finish(mut self, result: Result<Reply>, is_recorded: bool) -> Reply {
        if result.as_ref().is_err_and(|error| !is_repeatable(error)) {
            self.mark_unrepeatable();
        }
        let reply = self.noted(result.unwrap_or_else(|error| Reply::failure(&error)));
        let Some(caller) = self.caller.filter(|_| is_recorded && !self.recorded) else { return reply };
        let step = self.step_with(&reply);
        let record = |_: &View<'_>, batch: &mut Batch<'_>| Ok::<_, Error>(batch.push(step.clone()));
        // A refusal may speak of a commit that is not yet on disk, so like every reply to a write it waits for that.
        let recorded = match step.effect {
            Effect::Write => self.store.write(&caller.author, record),
            _ => self.store.write_unsynced(&caller.author, RECORD_PATIENCE, record),
        };
        match recorded {
            Ok(_) => reply,
            Err(error) => {
                reply.noting(format!("This call is unrecorded: it was served, and is not in the log, because {error}."))
            }
        }
    }

    fn step_with(&self, reply: &Reply) -> Step {
        let mut step = self.step.clone();
        let mut seen = std::collections::HashSet::new();
        step.served = reply.served.iter().filter(|key| seen.insert(*key)).cloned().collect();
        step.target = step.target.filter(|_| reply.failed);
        (step.failed, step.notice, step.result) =
            (reply.failed, reply.notice.clone(), Outcome::Text(reply.text.clone()));
        step
    }
}

/// Whether a write was turned down with nothing written and the store in order.
fn is_refusal(error: &Error) -> bool {
    is_repeatable(error)
        || matches!(
            error,
            Error::Log(relive_log::Error::EventTooLarge { .. } | relive_log::Error::CommitTooLarge { .. })
        )
}

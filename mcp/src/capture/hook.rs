//! One run of a hook.

use std::path::Path;
use std::time::{Duration, Instant};

use relive_projections::{Error, Result};
use serde_json::Value;

use super::choices::Choices;
use super::cues::Cues;
use super::event::{Event, Kind};
use super::following::{Followed, Following, take_note};
use super::session::{Context, Facts, Held, Session};
use super::spool::Spool;
use super::{Client, chores, note_fault, tickets, traces};
use crate::client::{Destination, NamedBy, Stage};
use crate::import::own_tool;
use crate::limits::{HOOK_BUDGET, HOOK_LINE_BYTES, LAST_HOOK_BUDGET};
use crate::secrets;
use crate::tools::catalogue;

/// The shares of its budget for which a hook waits for another of its session, and reads on.
const WAITING_SHARE: f64 = 0.5;
const READING_SHARE: f64 = 0.25;

/// An event of a session that is to be stored.
pub struct Hook {
    event: Event,
    session: Session,
    choices: Choices,
    /// How long its client may be kept waiting.
    pub budget: Duration,
}

/// What a hook has come to.
#[derive(Default)]
pub struct Answer {
    /// What its client is to be told.
    pub output: Option<Value>,
    /// Whether it has left work for [`do_chores`](super::do_chores).
    pub leaves_chores: bool,
}

impl Hook {
    /// `None` if there is nothing to do for this input.
    pub fn of(client: Client, input: &[u8]) -> Result<Option<Self>> {
        let event = Event::parse(client, input)?;
        traces::note_firing(event.client, &event.name);
        if event.kind == Kind::Other {
            return Ok(None);
        }
        if !matches!(event.kind, Kind::Start | Kind::BeforeTool) {
            secrets::load_ahead();
        }
        let choices = Choices::load()?;
        let facts = Facts {
            client: event.client,
            folder: event.folder.clone(),
            is_left_out: false,
            has_ended: false,
        };
        let mut session = Session::named(&event.session, facts)?;
        let is_excluded =
            choices.excludes(&event.folder) || choices.excludes(&session.facts.folder);
        if is_excluded && !session.facts.is_left_out {
            session.facts.is_left_out = true;
            session.save()?;
            Spool::of(&session).discard();
        }
        if session.facts.has_ended != (event.kind == Kind::End) {
            session.facts.has_ended = event.kind == Kind::End;
            session.save()?;
        }
        let budget = match event.kind {
            Kind::End => LAST_HOOK_BUDGET,
            _ => HOOK_BUDGET,
        };
        Ok((!session.facts.is_left_out).then_some(Self {
            event,
            session,
            choices,
            budget,
        }))
    }

    /// The folder that decides its store.
    pub fn folder(&self) -> &Path {
        &self.session.facts.folder
    }

    /// Stores what is new in the session, and finds what its agent should be shown.
    pub fn run(&self, destination: &Destination) -> Result<Answer> {
        let Self { event, session, .. } = self;
        let address = destination.address();
        let is_own_call = self.pass_ticket()?;
        // Whatever becomes of this hook, a later one finds what it was told.
        let is_transcribed = event.transcripts.iter().any(|file| file.is_file());
        // A recording has all of the session already.
        let is_staged = Stage::enclosing()?.is_some();
        let stores = !is_staged && (event.kind != Kind::BeforeTool || is_own_call);
        let may_tell = may_be_told(destination, &self.choices);
        if may_tell && stores {
            session.set_unfinished(&address, true)?;
        }
        let held = session.hold(&address, self.budget.mul_f64(WAITING_SHARE))?;
        let goes_by_input = held.as_ref().is_some_and(|it| it.progress.goes_by_input);
        if may_tell
            && stores
            && event.kind != Kind::BeforeTool
            && (goes_by_input || !is_transcribed)
        {
            Spool::of(session).add(event)?;
        }
        let Some(mut held) = held else {
            let cause = "another hook of the session took too long, and nothing was shown";
            return Err(Error::conflict(cause, "the next one goes on"));
        };
        self.take_note(&mut held)?;

        let mut followed = Followed::default();
        if may_tell && stores {
            match self.follow(destination, &mut held) {
                Ok(done) => followed = done,
                Err(fault) => note_fault(event.client, fault),
            }
        }
        let has_failed = event.step.as_ref().is_some_and(|step| step.failed)
            || (event.call_id.as_ref()).is_some_and(|id| followed.failed_calls.contains(id));
        let cues = Cues {
            event,
            destination,
            folder: self.folder(),
            may_tell,
            has_failed,
        };
        let shown = cues.show(self.context(&mut held))?;
        held.save()?;

        let is_pause = matches!(event.kind, Kind::Start | Kind::Stop);
        Ok(Answer {
            output: (!shown.text.is_empty()).then(|| event.answer(&shown.text)),
            leaves_chores: followed.is_behind
                || shown.lacks_vectors
                || (is_pause && chores::are_due(destination, session)),
        })
    }

    /// Tells the server of a call that is coming to it, or has come. Says whether it is one.
    fn pass_ticket(&self) -> Result<bool> {
        let event = &self.event;
        let Some(call) = &event.step else {
            return Ok(false);
        };
        let Some(tool) = own_tool(catalogue(), &call.tool) else {
            return Ok(false);
        };
        match event.kind {
            Kind::BeforeTool => tickets::issue(event, self.folder(), tool.name, &call.input)?,
            _ => tickets::withdraw(event, tool.name, &call.input),
        }
        Ok(true)
    }

    fn context<'h>(&self, held: &'h mut Held) -> &'h mut Context {
        let contexts = &mut held.progress.contexts;
        contexts.entry(self.event.run.to_string()).or_default()
    }

    /// Keeps what the event says of the session, before anything that can fail or take long.
    fn take_note(&self, held: &mut Held) -> Result<()> {
        let event = &self.event;
        for transcript in &event.transcripts {
            take_note(held, event.client, &event.session, transcript);
        }
        // Cursor starts no context after a compaction.
        let is_compacted = event.kind == Kind::Compaction && event.client == Client::Cursor;
        let context = self.context(held);
        if is_compacted || (event.kind == Kind::Start && event.is_afresh) {
            *context = Context::default();
        }
        context.is_owed_brief |= is_compacted || event.kind == Kind::Start;
        held.save()
    }

    fn follow(&self, destination: &Destination, held: &mut Held) -> Result<Followed> {
        let event = &self.event;
        let is_root = event.run.as_str() == event.session;
        let is_over = event.kind == Kind::End || (event.kind == Kind::Stop && is_root);
        let following = Following {
            session: &self.session,
            destination,
            choices: &self.choices,
            deadline: Instant::now() + self.budget.mul_f64(READING_SHARE),
            line_bytes: HOOK_LINE_BYTES,
            is_working: !is_over,
        };
        let followed = following.catch_up(held)?;
        if event.kind == Kind::End && !followed.is_behind {
            self.session.set_unfinished(&destination.address(), false)?;
        }
        Ok(followed)
    }
}

/// A store that others read is told of a session only if the person has chosen that, in `setup` or by
/// putting its URL in the hook's command. One that does not open is this machine's own until it does.
pub(super) fn may_be_told(destination: &Destination, choices: &Choices) -> bool {
    let is_named = match destination {
        Destination::Remote(remote) => remote.connection().named_by == NamedBy::Explicit,
        Destination::Local(_) => false,
    };
    is_named
        || choices.shared.contains(&destination.address())
        || !destination.is_shared().unwrap_or(false)
}

//! What is too slow for a hook. A short-lived process does it, and nobody waits for that.

use std::time::{Duration, Instant};

use relive_projections::Result;

use super::choices::Choices;
use super::following::Following;
use super::hook::may_be_told;
use super::session::Session;
use super::state;
use crate::client::Destination;
use crate::limits::{HOOK_BUDGET, MAX_TRANSCRIPT_LINE_BYTES};

/// A session that has had no hook for this long has ended without saying so, or is resting.
const AT_REST: Duration = Duration::from_secs(600);

/// How long it holds a session at a time, and how long it then leaves it to that session's hooks.
const TURN: Duration = Duration::from_millis(200);
const PAUSE: Duration = Duration::from_millis(10);

/// Whether there is a segment to pack, or a session other than `own` that was left unfinished.
pub(super) fn are_due(destination: &Destination, own: &Session) -> bool {
    let store = destination.host().and_then(|host| host.opened());
    let unpacked = store.and_then(|store| store.log().oldest_unpacked().ok()?);
    let is_any_left = own.is_other_over(&destination.address(), AT_REST);
    unpacked.is_some() || is_any_left.unwrap_or(false)
}

/// Finishes the store's sessions, and then warms, embeds and packs it, unless another process is at
/// that already.
pub fn do_chores(destination: &Destination) -> Result<()> {
    let address = destination.address();
    let lock = state::folder("chores")?.join(state::name_for(&address));
    let Some(_held) = state::lock(&lock, Duration::ZERO)? else {
        return Ok(());
    };
    let choices = Choices::load()?;
    let mut outcome = Ok(());
    for (session, age) in Session::unfinished(&address)? {
        outcome = outcome.and(finish(destination, &choices, &session, age));
    }
    Session::forget_old()?;
    if let Some(host) = destination.host().filter(|host| host.place().exists()) {
        let store = host.store()?;
        store.warm_cache()?;
        host.embed_memories(&store)?;
        while store.log().pack_oldest()? {}
    }
    outcome
}

fn finish(
    destination: &Destination,
    choices: &Choices,
    session: &Session,
    age: Duration,
) -> Result<()> {
    let address = destination.address();
    let is_left_out = session.facts.is_left_out || choices.excludes(&session.facts.folder);
    if is_left_out || !may_be_told(destination, choices) {
        return session.set_unfinished(&address, false);
    }
    let is_over = session.facts.has_ended || age > AT_REST;
    while let Some(mut held) = session.hold(&address, HOOK_BUDGET)? {
        let following = Following {
            session,
            destination,
            choices,
            deadline: Instant::now() + TURN,
            line_bytes: MAX_TRANSCRIPT_LINE_BYTES,
            is_working: !is_over,
        };
        if !following.catch_up(&mut held)?.is_behind {
            if is_over {
                session.set_unfinished(&address, false)?;
            }
            break;
        }
        drop(held);
        std::thread::sleep(PAUSE);
    }
    Ok(())
}

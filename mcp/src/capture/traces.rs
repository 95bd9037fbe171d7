//! When each client's hooks last ran, and what last went wrong in one, for `doctor`.

use std::fmt::Display;

use relive_projections::Micros;
use relive_projections::text::brief;
use serde::{Deserialize, Serialize};

use super::{Client, state};
use crate::secrets;

const FIRED: &str = "fired";
const FAULTS: &str = "faults";
const MAX_CHARS: usize = 500;

/// Each trace is padded to this length, and so covers the one before it.
const FILE_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(crate) time: Micros,
    pub(crate) text: String,
}

/// There is nobody to tell if this fails.
fn leave(kind: &str, client: Client, text: String) {
    let trace = Trace {
        time: Micros::now(),
        text,
    };
    if let Ok(folder) = state::folder(kind)
        && let Ok(mut bytes) = serde_json::to_vec(&trace)
    {
        bytes.resize(FILE_BYTES, b' ');
        state::overwrite(&folder.join(client.to_string()), &bytes).ok();
    }
}

fn last(kind: &str, client: Client) -> Option<Trace> {
    state::load(&state::folder(kind).ok()?.join(client.to_string()))
}

pub(super) fn note_firing(client: Client, event: &str) {
    leave(FIRED, client, brief(event, MAX_CHARS));
}

/// Keeps a hook's fault where `doctor` shows it.
pub fn note_fault(client: Client, fault: impl Display) {
    let mut text = brief(&fault.to_string(), MAX_CHARS);
    secrets::replace(&mut text);
    leave(FAULTS, client, text);
}

pub(crate) fn last_firing(client: Client) -> Option<Trace> {
    last(FIRED, client)
}

pub(crate) fn last_fault(client: Client) -> Option<Trace> {
    last(FAULTS, client)
}

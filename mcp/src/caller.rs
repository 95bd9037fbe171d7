//! Who is calling, and what they may do. The server stamps this; no argument of a tool can change it.

use std::env;

use relive_projections::{Author, RunId};

use crate::Set;

/// The terms of a call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Caller {
    /// Who its events are from.
    pub author: Author,
    /// The sets of tools on offer.
    pub sets: Vec<Set>,
    /// Whether writes are refused.
    pub read_only: bool,
    /// The most bytes of result, or 0 for any number.
    pub cap: usize,
    /// Whether a read leaves a step in the log.
    pub records_reads: bool,
}

impl Caller {
    /// One who may use every tool, gets whole results, and has each call recorded.
    pub fn new(author: Author) -> Self {
        Self { author, sets: Set::ALL.to_vec(), read_only: false, cap: 0, records_reads: true }
    }
}

/// The name of the user who started this process.
pub fn os_user() -> String {
    let named = ["USER", "LOGNAME", "USERNAME"].into_iter().filter_map(|name| env::var(name).ok());
    // Clients often start a server with an empty environment.
    let mut names = named.chain(std::iter::once_with(|| whoami::username().ok()).flatten());
    names.find(|name| !name.trim().is_empty()).map_or_else(|| "unknown".into(), |name| name.trim().into())
}

/// A name for a run that was given none, such as `mcp-20260301-093000-k3f9x2`.
pub fn fresh_run(prefix: &str) -> RunId {
    let random: String = std::iter::repeat_with(|| fastrand::digit(36)).take(6).collect();
    let name = format!("{prefix}-{}-{random}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    RunId::new(&name).expect("the name is short and not blank")
}

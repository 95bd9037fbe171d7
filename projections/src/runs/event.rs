//! A step as it is stored. These types are format.

use std::collections::BTreeMap;

use relive_log::MAX_PAYLOAD_BYTES;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::event::{self, Encoded, Kind};
use crate::{Key, Micros, Seq};

/// What a call does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// Its result follows from the log, so it can be computed again.
    Read,
    /// It writes, or was meant to.
    Write,
    /// It wrote nothing, and its result came from elsewhere.
    Other,
}

/// What a call returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// The text that the caller got.
    Text(String),
    /// The SHA-256 of that text, in hex.
    Digest(String),
}

impl Outcome {
    /// Stands for `text` without holding it.
    pub fn digest_of(text: &str) -> Self {
        Self::Digest(hex::encode(Sha256::digest(text)))
    }

    /// The text, or nothing if a digest stands for it.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Whether the caller got exactly `text`.
    pub fn is(&self, text: &str) -> bool {
        match self {
            Self::Text(served) => served == text,
            Self::Digest(_) => *self == Self::digest_of(text),
        }
    }
}

/// A step's place in a call that takes several, such as a script that writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Part {
    /// It is the whole call.
    #[default]
    Whole,
    /// It has the call's arguments, and no result.
    Start,
    /// It was taken on behalf of the call that starts at this seq.
    Child(Seq),
    /// It has the result of the call that starts at this seq.
    End(Seq),
}

impl Part {
    fn is_whole(&self) -> bool {
        *self == Self::Whole
    }
}

/// One tool call, with all that is needed to make it again. The versions that it wrote come before it in its commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The tool's name.
    pub tool: String,
    /// Whether that tool writes.
    pub effect: Effect,
    /// The arguments as they were sent, or null if they were too large to keep.
    pub arguments: Value,
    /// The head that it read.
    pub at: Seq,
    /// The time that it took as now.
    pub clock: Micros,
    /// The most bytes of result that it was allowed, or 0 for any number.
    pub cap: usize,
    /// The version of relive that served it.
    pub program: String,
    /// What it took from outside the log, by name, such as the key of the caller's project.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, Value>,
    /// Its place in its call.
    #[serde(default, skip_serializing_if = "Part::is_whole")]
    pub part: Part,
    /// Whether the result is an error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The request that it served, if that had an id and was no plain read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<crate::access::Request>,
    /// Whether text has been erased from it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    /// What a refused write was aimed at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Key>,
    /// What the caller was told beside the result, such as that it was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// The things that the result showed. This and the result come last, where packing looks for repeats.
    pub served: Vec<Key>,
    /// The result.
    pub result: Outcome,
}

impl Step {
    /// A call that has no result yet.
    pub fn new(tool: &str, effect: Effect, arguments: Value, at: Seq, clock: Micros, cap: usize) -> Self {
        let (program, result) = (env!("CARGO_PKG_VERSION").into(), Outcome::Text(String::new()));
        let (facts, part, failed, request, erased, target, notice, served) = Default::default();
        Self {
            tool: tool.into(),
            effect,
            arguments,
            at,
            clock,
            cap,
            program,
            facts,
            part,
            failed,
            request,
            erased,
            target,
            notice,
            served,
            result,
        }
    }

    /// Notes the things that it showed, each once.
    pub fn serve(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.served = keys.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    }

    /// Takes away all that it asked and was told, and says whether there was any.
    pub fn erase(&mut self) -> bool {
        let (result, facts) = (Outcome::Text(crate::forget::ERASED.into()), BTreeMap::new());
        let bare = Self { arguments: Value::Null, facts, erased: true, notice: None, result, ..self.clone() };
        std::mem::replace(self, bare) != *self
    }

    /// The first step of the run of the agent that this one, also a first step, goes on from.
    pub(crate) fn resumes(&self) -> Option<Seq> {
        self.arguments.pointer("/resumes/1")?.as_u64().map(Seq).filter(|_| self.part == Part::Start)
    }

    /// A step is never the reason that a commit is refused: if it is too large, its result gives way to a digest, and
    /// then its arguments go.
    pub(crate) fn encode(&self) -> Encoded {
        let mut encoded = Encoded::new(Kind::Step, self);
        if encoded.payload.len() > MAX_PAYLOAD_BYTES {
            match &self.result {
                Outcome::Text(text) => return Self { result: Outcome::digest_of(text), ..self.clone() }.encode(),
                _ if !self.arguments.is_null() => return Self { arguments: Value::Null, ..self.clone() }.encode(),
                _ => {}
            }
        }
        if let Outcome::Text(text) = &self.result {
            encoded.shared_tail = event::encode(&self.served).len() + text.len();
        }
        encoded
    }
}

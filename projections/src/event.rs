//! The kinds of event, and their way to and from the log's bytes: MessagePack with named fields.

use relive_log::{Body, Header, MAX_PAYLOAD_BYTES, REMOVAL_KIND};
use serde::{Deserialize, Serialize};

use crate::access::Token;
use crate::runs::Step;
use crate::{Error, Result, Thing, Version};

/// The number in an event's header. These are part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[repr(u16)]
pub(crate) enum Kind {
    Context = 1,
    Step = 2,
    Account = 3,
    Token = 4,
    Entity = 16,
    Relation = 17,
    Schema = 18,
    Note = 19,
    NoteLink = 20,
    Receipt = 21,
    Message = 22,
    Party = 23,
    Source = 24,
    Memory = 25,
    MemoryEntry = 26,
    Setting = 27,
    Review = 28,
    Feedback = 29,
    Conversation = 30,
    Turn = 31,
    Inquiry = 32,
    Run = 33,
}

impl Kind {
    pub(crate) fn is_version(self) -> bool {
        self as u16 >= Self::Entity as u16
    }
}

/// The version of every kind's payload.
const VERSION: u16 = 1;

/// An event that a writer can commit.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A thing changed.
    Version(Box<Version<Thing>>),
    /// A tool was called.
    Step(Box<Step>),
    /// A token was made or revoked.
    Token(Token),
}

impl<T: Into<Thing>> From<Version<T>> for Event {
    fn from(version: Version<T>) -> Self {
        Self::Version(Box::new(version.map(Into::into)))
    }
}

impl From<Token> for Event {
    fn from(token: Token) -> Self {
        Self::Token(token)
    }
}

impl From<Step> for Event {
    fn from(step: Step) -> Self {
        Self::Step(Box::new(step))
    }
}

/// An event's bytes, ready for the log.
pub(crate) struct Encoded {
    pub(crate) kind: Kind,
    pub(crate) payload: Vec<u8>,
    pub(crate) shared_tail: usize,
}

impl Encoded {
    pub(crate) fn new(kind: Kind, payload: &impl Serialize) -> Self {
        Self { kind, payload: encode(payload), shared_tail: 0 }
    }
}

impl Event {
    /// Refuses an event that is too large for the log, without holding up the others of its commit.
    pub fn check_size(&self) -> Result<()> {
        let bytes = self.encode().payload.len();
        if bytes > MAX_PAYLOAD_BYTES {
            let cause = format!("it takes {bytes} bytes, and the limit is {} MiB", MAX_PAYLOAD_BYTES >> 20);
            return Err(Error::invalid(cause, "split it into smaller parts"));
        }
        Ok(())
    }

    pub(crate) fn encode(&self) -> Encoded {
        match self {
            Self::Version(version) => Encoded::new(version.thing.kind(), version),
            Self::Step(step) => step.encode(),
            Self::Token(token) => Encoded::new(Kind::Token, token),
        }
    }
}

pub(crate) fn encode(payload: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    rmp_serde::encode::write_named(&mut bytes, payload).expect("every payload type can be written to memory");
    bytes
}

/// An event in the log, not yet decoded.
pub(crate) struct Stored<'a> {
    pub(crate) header: Header,
    /// `None` if there is nothing to decode: the payload was removed, is the log's own, or may be ignored.
    pub(crate) kind: Option<Kind>,
    payload: &'a [u8],
}

impl<'a> Stored<'a> {
    pub(crate) fn new(event: relive_log::Event<'a>) -> Result<Self> {
        let header = event.header;
        let kind = Kind::from_repr(header.kind).filter(|_| header.version == VERSION);
        if kind.is_none() && !header.ignorable && header.kind != REMOVAL_KIND {
            return Err(Error::UnknownKind { seq: header.seq, kind: header.kind, version: header.version });
        }
        Ok(match event.body {
            Body::Original(payload) | Body::StandIn(payload) => Self { header, kind, payload },
            Body::Absent => Self { header, kind: None, payload: &[] },
        })
    }

    pub(crate) fn payload(&self) -> &'a [u8] {
        self.payload
    }

    pub(crate) fn with_payload<'b>(&self, payload: &'b [u8]) -> Stored<'b> {
        Stored { header: self.header, kind: self.kind, payload }
    }

    /// Decodes the payload, or those of its fields that `T` has.
    pub(crate) fn decode<T: Deserialize<'a>>(&self) -> Result<T> {
        let undecodable = |cause: String| Error::Undecodable { seq: self.header.seq, cause };
        if self.kind.is_none() {
            return Err(undecodable("its payload has been removed".into()));
        }
        let mut decoder = rmp_serde::Deserializer::from_read_ref(self.payload);
        decoder.set_max_depth(2 * crate::limits::MAX_NESTING);
        T::deserialize(&mut decoder).map_err(|cause| undecodable(cause.to_string()))
    }
}

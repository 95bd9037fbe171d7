//! The names of things, across all subjects.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::graph::{EntityId, Triple};
use crate::notes::{LinkKey, NoteId};

/// A kind of thing that the store keeps.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is described by its `Key`")]
pub enum Subject {
    Entity,
    Relation,
    Schema,
    Note,
    NoteLink,
    Receipt,
}

impl Subject {
    /// Every subject.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// What names one thing through all its versions. Keys order by subject, then by id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Key {
    /// A node of the graph.
    Entity(EntityId),
    /// An edge of the graph.
    Relation(Box<Triple>),
    /// The metamodel. It prints as `metamodel`.
    Schema,
    /// A lesson.
    Note(NoteId),
    /// A relation between two notes.
    NoteLink(LinkKey),
    /// The receipt for a run's lesson, by its digest.
    Receipt(Box<str>),
}

impl Key {
    /// Its kind.
    pub fn subject(&self) -> Subject {
        match self {
            Self::Entity(_) => Subject::Entity,
            Self::Relation(_) => Subject::Relation,
            Self::Schema => Subject::Schema,
            Self::Note(_) => Subject::Note,
            Self::NoteLink(_) => Subject::NoteLink,
            Self::Receipt(_) => Subject::Receipt,
        }
    }

    /// The keys that print as `text`, likeliest first. An entity may have any id, so there is always one.
    pub(crate) fn readings(text: &str) -> Vec<Self> {
        let mut keys = Vec::from_iter(NoteId::parse(text.trim()).map(Self::Note));
        keys.extend(LinkKey::parse(text.trim()).map(Self::NoteLink));
        keys.extend([Self::Entity(text.into()), Self::Entity(text.trim().into())]);
        keys.extend(Triple::readings(text.trim()).map(Self::from));
        keys.extend(["metamodel", "schema"].contains(&text.trim()).then_some(Self::Schema));
        keys
    }
}

impl From<EntityId> for Key {
    fn from(id: EntityId) -> Self {
        Self::Entity(id)
    }
}

impl From<Triple> for Key {
    fn from(triple: Triple) -> Self {
        Self::Relation(Box::new(triple))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entity(id) => id.fmt(f),
            Self::Relation(triple) => triple.fmt(f),
            Self::Schema => f.write_str("metamodel"),
            Self::Note(id) => id.fmt(f),
            Self::NoteLink(ends) => ends.fmt(f),
            Self::Receipt(id) => write!(f, "receipt:{id}"),
        }
    }
}

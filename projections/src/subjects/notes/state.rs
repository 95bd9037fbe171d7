//! The fold of notes: their versions, their links, and the signs by which one is looked up.

use std::collections::BTreeSet;

use relive_log::Seq;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{Key, Kind, LinkKey, Note, NoteId, Shelf, Stored, Thing};
use crate::search::plain_words;
use crate::store::{LazyMap, LazySet, Ledger, Projection, Versions};
use crate::text::{digest, squeeze};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) ledger: Ledger,
    pub(crate) last_note: NoteId,
    pub(crate) last_link: u64,
    pub(crate) last_proposal: u64,
    /// Every link that there has ever been, under each of its ends.
    pub(crate) links: LazyMap<NoteId, BTreeSet<LinkKey>>,
    /// For each note, a digest of its group while it is current.
    groups: LazyMap<NoteId, Versions<u64>>,
    /// The first version of any entity.
    pub(crate) first_entity: Option<Seq>,
    /// A digest of each sign of each version, with its note.
    signs: LazySet<(u64, NoteId)>,
}

/// Something that a note can be looked up by.
#[derive(Clone, Copy)]
pub(crate) enum Sign<'a> {
    /// A text that carries a lesson of this group.
    Part {
        group: &'a str,
        text: &'a str,
    },
    /// The words of a plain text, whatever their case and punctuation.
    Text(&'a str),
    Pinned,
    /// It has marks of files.
    Watched,
    /// It is about the file with this name, in whichever folder.
    File(&'a str),
    /// It was imported from this file.
    Source(&'a str),
    /// One of its [export names](Note::export_names).
    Exported(&'a str),
    ReplacedBy(NoteId),
}

impl Sign<'_> {
    fn digest(self) -> u64 {
        match self {
            Self::Part { group, text } => digest(["part", group, &plain(text)]),
            Self::Text(text) => digest(["text", &plain_words(text)]),
            Self::Pinned => digest(["pinned"]),
            Self::Watched => digest(["watched"]),
            Self::File(path) => digest(["file", path.rsplit(['/', '\\']).next().unwrap_or(path)]),
            Self::Source(file) => digest(["source", file]),
            Self::Exported(name) => digest(["exported", name]),
            Self::ReplacedBy(id) => digest(["replaced", &id.to_string()]),
        }
    }
}

/// The form in which a text is looked up. Two texts of the same form may still differ in meaning,
/// as `-p` and `-P` do.
pub(super) fn plain(text: &str) -> String {
    squeeze(text).to_lowercase()
}

impl Projection for State {
    const NAME: &str = "notes";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        if event.thing_kind() == Some(Kind::Entity) {
            self.first_entity.get_or_insert(event.header.seq);
        }
        let Some(version) = event.version_on(Shelf::Notes)? else {
            return Ok(());
        };
        self.ledger.push(event.header.seq, &version);
        match &version.thing {
            Thing::Note(note) => {
                self.last_note = self.last_note.max(note.id);
                let is_current = version.is_live() && note.is_current();
                let group = is_current.then(|| digest([&note.own_group()]));
                self.groups
                    .get_or_default(note.id)
                    .push(event.header.seq, group);
                if version.is_live() {
                    self.add_signs(note);
                }
            }
            Thing::NoteLink(link) => {
                self.last_link = self.last_link.max(link.number);
                for end in [link.ends.source, link.ends.target] {
                    self.links.get_or_default(end).insert(link.ends);
                }
            }
            Thing::Proposal(proposal) => {
                self.last_proposal = self.last_proposal.max(proposal.number);
            }
            _ => {}
        }
        Ok(())
    }
}

impl State {
    fn add_signs(&mut self, note: &Note) {
        let group = &note.own_group();
        let names = note.export_names();
        let parts = note
            .memory
            .core()
            .map(|(_, text)| Sign::Part { group, text });
        let mut signs: Vec<_> = parts.collect();
        signs.extend(note.is_plain().then_some(Sign::Text(&note.memory.summary)));
        signs.extend(note.pinned.then_some(Sign::Pinned));
        signs.extend((!note.marks.is_empty()).then_some(Sign::Watched));
        signs.extend(note.marks.iter().map(|mark| Sign::File(&mark.path)));
        signs.extend(note.memory.files_touched.iter().map(|it| Sign::File(it)));
        signs.extend(note.source_file.as_deref().map(Sign::Source));
        signs.extend(names.iter().map(|name| Sign::Exported(name)));
        signs.extend(note.replaced_by.map(Sign::ReplacedBy));
        for sign in signs {
            self.signs.insert((sign.digest(), note.id));
        }
    }

    /// How many current notes these groups have.
    pub(crate) fn count(&self, groups: &[String], position: Seq) -> usize {
        let wanted: Vec<_> = groups.iter().map(|group| digest([group])).collect();
        let current = self.groups.values().filter_map(|note| note.at(position));
        current.filter(|(_, group)| wanted.contains(group)).count()
    }

    /// The seq of a note's version.
    pub(crate) fn note(&self, id: NoteId, position: Seq) -> Option<Seq> {
        self.ledger.version(&Key::Note(id), position)
    }

    /// The notes of which any version has had `sign`, oldest first.
    pub(crate) fn having(&self, sign: Sign<'_>) -> Vec<NoteId> {
        let digest = sign.digest();
        let range = (digest, NoteId(0))..=(digest, NoteId(u64::MAX));
        self.signs.range(range).map(|(_, id)| *id).collect()
    }
}

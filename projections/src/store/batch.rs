//! The events of one commit, while it is being decided.

use std::collections::HashMap;

use relive_log::Draft;

use crate::event::{Encoded, Kind};
use crate::{Author, Event, Key, Seq, Store, View};

/// Events that will be committed together, or not at all.
pub struct Batch<'a> {
    store: &'a Store,
    author: &'a Author,
    head: Seq,
    pub(super) removal: Seq,
    events: Vec<(Seq, Encoded)>,
    /// The things that its versions change.
    pub(super) keys: Vec<Key>,
    pub(super) new_contexts: HashMap<Author, Seq>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a Store, view: &View<'_>, author: &'a Author) -> Self {
        let (events, keys, new_contexts) = Default::default();
        Self { store, author, head: view.position(), removal: view.last_removal(), events, keys, new_contexts }
    }

    /// Adds an event, and returns the seq that it will have.
    pub fn push(&mut self, event: impl Into<Event>) -> Seq {
        self.push_as(self.author, event)
    }

    /// Adds an event on behalf of another author.
    pub fn push_as(&mut self, author: &Author, event: impl Into<Event>) -> Seq {
        let (context, event) = (self.context(author), event.into());
        if let Event::Version(version) = &event {
            self.keys.push(version.thing.key());
        }
        self.add(context, event.encode())
    }

    /// Adds events in order.
    pub fn extend(&mut self, events: impl IntoIterator<Item = impl Into<Event>>) {
        for event in events {
            self.push(event);
        }
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    fn context(&mut self, author: &Author) -> Seq {
        let known = self.new_contexts.get(author).copied().or_else(|| self.store.context_of(author, self.removal));
        known.unwrap_or_else(|| {
            let seq = self.add(Seq(0), Encoded::new(Kind::Context, author));
            self.new_contexts.insert(author.clone(), seq);
            seq
        })
    }

    fn add(&mut self, context: Seq, event: Encoded) -> Seq {
        self.events.push((context, event));
        Seq(self.head.0 + self.events.len() as u64)
    }

    pub(super) fn drafts(&self) -> Vec<Draft<'_>> {
        let drafts = self.events.iter().map(|(context, event)| {
            let mut draft = Draft::new(event.kind as u16, &event.payload);
            (draft.context, draft.shared_tail) = (*context, event.shared_tail);
            draft
        });
        drafts.collect()
    }
}

//! Erasing one text from every payload, and leaving the rest of each as it is.

use std::collections::{HashMap, HashSet};

use relive_log::Replacement;
use serde_json::{Map, Value};

use super::rule::Rule;
use super::{Account, ERASED, Secret};
use crate::event::{self, Kind, Stored};
use crate::runs::{Outcome, Step};
use crate::{Author, Error, Key, Result, Seq, Thing, View, schema};

/// The fields under which a number is the user's, and not a seq, a time or a count.
const LOOSE: [&str; 5] = ["properties", "arguments", "metadata", "input", "message"];

/// Where a text that is too long is stored cut short, and not refused.
const CLIPPED_KINDS: [Kind; 4] = [Kind::Memory, Kind::MemoryEntry, Kind::Conversation, Kind::Feedback];
const CLIPPED_FIELDS: [&str; 4] = ["/thing/content", "/thing/title", "/thing/detail", "/thing/reason"];

pub(super) struct Redact<'s> {
    view: View<'s>,
    secret: Secret,
    /// The things that have held it.
    holders: HashSet<Key>,
    /// The versions in the commit that is being read whose fields have a limit at which they are cut.
    clipped: Vec<Seq>,
    /// Those whose step was sent it.
    told: HashSet<Seq>,
    /// What each id that holds it becomes. No two become one.
    ids: HashMap<String, String>,
}

/// `name`, or else the first of `name-2`, `name-3` and so on that is free.
fn free(name: &str, mut is_taken: impl FnMut(&str) -> bool) -> String {
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
    names.find(|name| !is_taken(name)).expect("there are fewer names than numbers")
}

impl<'s> Redact<'s> {
    pub(super) fn new(view: &View<'s>, secret: &Secret) -> Self {
        let (holders, clipped, told, ids) = Default::default();
        Self { view: *view, secret: secret.clone(), holders, clipped, told, ids }
    }

    fn rename(&mut self, key: &Key) {
        let (id, with): (_, &dyn Fn(&str) -> Key) = match key {
            Key::Entity(id) => (id.as_str(), &|id| Key::Entity(id.into())),
            Key::Named(subject, id) => (id, &|id| subject.key(id)),
            _ => return,
        };
        if self.secret.is_in(id.as_bytes()) && !self.ids.contains_key(id) {
            let is_taken = |id: &str| {
                self.ids.values().any(|it| it == id) || matches!(self.view.last_change(&with(id)), Ok(Some(_)))
            };
            self.ids.insert(id.into(), free(&self.secret.erase(id), is_taken));
        }
    }

    fn redact(&self, value: &Value, is_loose: bool) -> Value {
        match value {
            Value::String(text) => self.ids.get(text).cloned().unwrap_or_else(|| self.secret.erase(text)).into(),
            Value::Number(number) if is_loose && self.secret.number().as_ref() == Some(number) => ERASED.into(),
            Value::Array(items) => items.iter().map(|item| self.redact(item, is_loose)).collect(),
            Value::Object(fields) => Value::Object(fields.iter().fold(Map::new(), |mut kept, (name, value)| {
                let is_taken = |it: &str| it != name && (kept.contains_key(it) || fields.contains_key(it));
                kept.insert(
                    free(&self.secret.erase(name), is_taken),
                    self.redact(value, is_loose || LOOSE.contains(&&**name)),
                );
                kept
            })),
            other => other.clone(),
        }
    }

    /// The payload that `value` stands for, if it is one of the event's kind and has no field that is not.
    fn payload(event: &Stored<'_>, value: &Value) -> Result<Vec<u8>> {
        let bytes = event::encode(value);
        let changed = event.with_payload(&bytes);
        let again = match event.kind {
            Some(Kind::Step) => changed.decode::<Step>().map(|it| event::encode(&it)),
            Some(Kind::Context) => changed.decode::<Author>().map(|it| event::encode(&it)),
            Some(Kind::Token) => changed.decode::<crate::access::Token>().map(|it| event::encode(&it)),
            Some(Kind::Account) => changed.decode::<Account>().map(|it| event::encode(&it)),
            _ => changed.version().map(|it| event::encode(&it)),
        };
        let again = again.ok().filter(|again| event.with_payload(again).decode::<Value>().is_ok_and(|it| it == *value));
        again.ok_or_else(|| {
            let cause = format!(
                "the text is a part of how the event at seq {} is laid out, such as the name of a field",
                event.header.seq
            );
            Error::invalid(cause, "nothing was erased. Give a longer text")
        })
    }
}

impl Rule for Redact<'_> {
    fn replace(&mut self, event: &Stored<'_>) -> Result<Option<Replacement>> {
        let (is_step, holds) = (event.kind == Some(Kind::Step), self.secret.is_in(event.payload()));
        self.clipped.extend(event.kind.filter(|kind| CLIPPED_KINDS.contains(kind)).map(|_| event.header.seq));
        if is_step && holds {
            self.told.extend(&self.clipped);
        }
        self.clipped.retain(|_| !event.header.last_in_commit);
        let is_told = self.told.contains(&event.header.seq);
        let mut original = None;
        if is_step && (holds || !self.holders.is_empty()) {
            let is_tied = |step: &Step| holds || step.served.iter().any(|key| self.holders.contains(key));
            original = Some(event.decode::<Step>()?).filter(is_tied);
        }
        if original.is_none() && !holds && !is_told && self.secret.number().is_none() {
            return Ok(None);
        }
        let key = event.version()?.map(|version| version.thing.key());
        key.iter().for_each(|key| self.rename(key));
        let before: Value = event.decode()?;
        let mut after = self.redact(&before, false);
        if let (Some(Step { result: Outcome::Text(_), .. }), Some(Value::String(text))) =
            (original, after.pointer_mut("/result/text"))
        {
            *text = self.secret.erase_pieces(text);
        }
        for field in CLIPPED_FIELDS.into_iter().filter(|_| is_told) {
            if let Some(Value::String(text)) = after.pointer_mut(field) {
                *text = self.secret.erase_start(text);
            }
        }
        if after == before {
            return Ok(None);
        }
        self.holders.extend(key);
        if event.kind == Some(Kind::Step) {
            after["erased"] = true.into();
        }
        let payload = Self::payload(event, &after)?;
        if let Some(Thing::Schema(stored)) =
            event.with_payload(&payload).version()?.filter(|it| it.is_live()).map(|it| it.thing)
            && self.view.version_of(&Key::Schema)? == Some(event.header.seq)
            && let Err(fault) = schema::load(&mut |path| Ok(stored.files.get(path).cloned()))
        {
            let hint =
                "nothing was erased. Take the text out of the metamodel by hand, and then erase it from the past";
            return Err(Error::invalid(format!("without the text, the metamodel would be broken: {fault}"), hint));
        }
        Ok(Some(Replacement::StandIn(payload)))
    }
}

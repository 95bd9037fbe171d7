//! Deciding which of a file's messages are new.

use std::collections::HashMap;

use super::Message;
use crate::{Result, Subject, View};

/// What becomes of a message that is loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Addition {
    /// It is stored under its id.
    New,
    /// It is there already.
    Known,
    /// A message with its id has been erased. Nothing is left to tell whether it was this one, so it is left out.
    Erased,
    /// Another file has another message with its id, so it is stored under this one.
    Renamed(String),
}

/// What becomes of each of `messages`, which come with whether their ids were derived. A derived id depends on the place
/// in the file, so such a message is known by what it says.
pub fn additions(view: &View<'_>, messages: &[(Message, bool)]) -> Result<Vec<Addition>> {
    let mut stored = HashMap::<u64, usize>::new();
    if messages.iter().any(|(_, derived)| *derived) {
        for (_, seq) in view.live(Subject::Message)? {
            let message = view.found::<Message>(seq)?.thing;
            *stored.entry(if view.is_replaced(seq)? { message.outline() } else { message.substance() }).or_default() +=
                1;
        }
    }
    let addition = |(message, derived): &(Message, bool)| {
        for mark in [Message::substance, Message::outline].into_iter().filter(|_| *derived) {
            if let Some(left) = stored.get_mut(&mark(message)).filter(|left| **left > 0) {
                *left -= 1;
                return Ok(Addition::Known);
            }
        }
        let (Message { id, label, .. }, mut number) = (message, 0);
        // What becomes of it, unless it is found under a later name.
        let mut otherwise = None;
        loop {
            let name = match number {
                0 => id.clone(),
                1 => format!("{label}/{id}"),
                _ => format!("{label}-{number}/{id}"),
            };
            let addition = if number == 0 { Addition::New } else { Addition::Renamed(name.clone()) };
            let Some((seq, _)) = view.last_change(&Subject::Message.key(name))? else {
                return Ok(otherwise.unwrap_or(addition));
            };
            let version = view.load::<crate::Version<Message>>(seq)?;
            match &version.thing {
                _ if version.erased => otherwise = Some(Addition::Erased),
                _ if !version.is_live() => otherwise = otherwise.or(Some(addition)),
                // A text has been erased from it, and may have been in any field but its time.
                old if view.is_replaced(seq)? && old.time == message.time => return Ok(Addition::Known),
                old if view.is_replaced(seq)? && old.source == message.source => otherwise = Some(Addition::Erased),
                old if old.substance() == message.substance() && !derived => return Ok(Addition::Known),
                old if is_edit(old, message) && !derived => return Ok(addition),
                _ => {}
            }
            number += 1;
        }
    };
    messages.iter().map(addition).collect()
}

/// Files in different folders may have one name, and so one source. An edit keeps two of who, when and what.
fn is_edit(old: &Message, new: &Message) -> bool {
    let kept = [old.participants == new.participants, old.time == new.time, old.content == new.content];
    old.source == new.source && kept.into_iter().filter(|is_kept| *is_kept).count() >= 2
}

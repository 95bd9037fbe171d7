//! Deciding which of a file's messages are new.

use std::collections::HashMap;

use super::Message;
use crate::thing::Changeable;
use crate::{Result, Subject, View};

/// What becomes of a message that is loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Addition {
    /// It is stored under its id.
    New,
    /// It is there already, or was, and has been erased.
    Known,
    /// Another source has another message with its id, so it is stored under this one.
    Renamed(String),
}

/// What becomes of each of `messages`, which come with whether their ids were derived. A derived id depends on the place
/// in the file, so such a message is known by what it says.
pub fn additions(view: &View<'_>, messages: &[(Message, bool)]) -> Result<Vec<Addition>> {
    let mut stored = HashMap::<u64, usize>::new();
    if messages.iter().any(|(_, derived)| *derived) {
        for (_, seq) in view.live(Subject::Message)? {
            *stored.entry(view.found::<Message>(seq)?.thing.substance()).or_default() += 1;
        }
    }
    let addition = |(message, derived): &(Message, bool)| {
        if let Some(left) = stored.get_mut(&message.substance()).filter(|left| *derived && **left > 0) {
            *left -= 1;
            return Ok(Addition::Known);
        }
        let Some((seq, _)) = view.last_change(&message.key())? else { return Ok(Addition::New) };
        let version = view.load::<crate::Version<Message>>(seq)?;
        Ok(match &version.thing {
            _ if view.is_replaced(seq)? => Addition::Known,
            _ if !version.is_live() => Addition::New,
            old if old.substance() == message.substance() && !derived => Addition::Known,
            old if old.source == message.source && !derived => Addition::New,
            _ => Addition::Renamed(format!("{}/{}", message.label, message.id)),
        })
    };
    messages.iter().map(addition).collect()
}

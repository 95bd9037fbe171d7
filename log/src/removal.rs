//! The one event kind that the log reads itself: the list of payloads that were removed on purpose.
//!
//! Its payload is a run of entries:
//!
//! ```text
//! 0 | first seq u64 | last seq u64     these events have no body
//! 1 | seq u64 | digest                 this event has the stand-in with this digest
//! ```

use crate::Seq;
use crate::chain::Digest;
use crate::record::Fields;

/// The kind of a removal event. Its own payload is never removed, and [`Writer::commit`](crate::Writer::commit)
/// refuses it.
pub const REMOVAL_KIND: u16 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Absent { first: Seq, last: Seq },
    StandIn { seq: Seq, digest: Digest },
}

/// The entries of the removal event at `at`. `None` if they are malformed, or name an event that is not before it.
pub(crate) fn parse(at: Seq, payload: &[u8]) -> Option<Vec<Entry>> {
    let mut fields = Fields(payload);
    let mut entries = Vec::new();
    while let Some(tag) = fields.u8() {
        let seq = Seq(fields.u64()?);
        let (entry, last) = match tag {
            0 => fields.u64().map(Seq).map(|last| (Entry::Absent { first: seq, last }, last))?,
            1 => (Entry::StandIn { seq, digest: *fields.array()? }, seq),
            _ => return None,
        };
        if seq > last || last >= at {
            return None;
        }
        entries.push(entry);
    }
    Some(entries)
}

//! The conditions of a query by which rows can be looked up. SQLite checks each row again, so a
//! filter may let too much through, and never too little.

use std::ops::RangeInclusive;

use relive_log::Seq;
use rusqlite::types::ValueRef;

use crate::error::Result;
use crate::forensics::audit::Narrowing;
use crate::store::View;

/// How a column stands to a value. A strict bound counts as a loose one.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
pub(super) enum Bound {
    Equal,
    AtLeast,
    AtMost,
}

#[derive(Default)]
pub(super) struct Filter {
    pub(super) narrowing: Narrowing,
    pub(super) kind: Option<String>,
    /// The columns by which the rows must rise. SQLite does not check this again.
    pub(super) order: Vec<&'static str>,
    first: Option<u64>,
    last: Option<u64>,
    earliest: Option<String>,
    latest: Option<String>,
}

impl Filter {
    pub(super) fn add(&mut self, column: &str, bound: Bound, value: ValueRef<'_>) {
        let bounds_below = bound != Bound::AtMost;
        let bounds_above = bound != Bound::AtLeast;
        if let ("seq", ValueRef::Integer(seq)) = (column, value) {
            let seq = seq.max(0).cast_unsigned();
            if bounds_below {
                self.first = Some(seq);
            }
            if bounds_above {
                self.last = Some(seq);
            }
        }
        let Ok(text) = value.as_str() else { return };
        let text = Some(text.to_owned());
        match (column, bound) {
            ("time", _) => {
                if bounds_below {
                    self.earliest.clone_from(&text);
                }
                if bounds_above {
                    self.latest = text;
                }
            }
            ("run", Bound::Equal) => self.narrowing.run = text,
            ("id", Bound::Equal) => self.narrowing.id = text,
            ("user", Bound::Equal) => self.narrowing.user = text,
            ("agent", Bound::Equal) => self.narrowing.agent = text,
            ("kind", Bound::Equal) => self.kind = text,
            _ => {}
        }
    }

    /// By `seq` alone.
    pub(super) fn seqs(&self, view: &View<'_>) -> RangeInclusive<Seq> {
        let last = self.last.map_or(view.position(), Seq);
        Seq(self.first.unwrap_or(0))..=last.min(view.position())
    }

    /// By `time` alone, where that is when the event was written.
    pub(super) fn seqs_in_time(&self, view: &View<'_>) -> Result<RangeInclusive<Seq>> {
        view.seqs_written(self.earliest.as_deref(), self.latest.as_deref())
    }

    /// By both.
    pub(super) fn span(&self, view: &View<'_>) -> Result<RangeInclusive<Seq>> {
        let (first, last) = self.seqs(view).into_inner();
        let (earliest, latest) = self.seqs_in_time(view)?.into_inner();
        Ok(first.max(earliest)..=last.min(latest))
    }
}

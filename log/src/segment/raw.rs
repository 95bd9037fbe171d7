//! Reading a segment of frames, which may still be growing.

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::atomic::{Ordering, fence};

use parking_lot::Mutex;

use super::{Found, PREAMBLE_BYTES, Preamble};
use crate::chain::Link;
use crate::disk::Map;
use crate::frame::{self, Frame, Slot};
use crate::limits::INDEX_STRIDE;
use crate::{Error, Head, Result, Seq};

pub(crate) struct Raw {
    pub(crate) name: String,
    pub(crate) preamble: Preamble,
    map: Box<dyn Map>,
    /// The offset of every `INDEX_STRIDE`th frame, as far as reads have needed them.
    index: Mutex<Vec<u32>>,
}

/// The end of a whole commit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct End {
    pub(crate) head: Head,
    pub(crate) offset: usize,
}

/// What follows the last whole commit.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stop {
    Sealed,
    /// No frame starts there.
    Blank,
    /// A commit that does not finish: the frame of `seq` should be at `offset`, and is not.
    Broken {
        offset: usize,
        seq: Seq,
        what: &'static str,
    },
}

impl Raw {
    pub(crate) fn new(name: String, first: Seq, map: Box<dyn Map>) -> Result<Self> {
        let preamble = Preamble::parse(&name, first, map.bytes())?;
        Ok(Self {
            name,
            preamble,
            map,
            index: Mutex::new(vec![PREAMBLE_BYTES as u32]),
        })
    }

    pub(crate) fn map(&self) -> &dyn Map {
        &*self.map
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.map.bytes()
    }

    /// Whether something cut off the file's end, as a copy that stopped early does.
    pub(crate) fn is_short(&self) -> bool {
        self.bytes().len() < self.preamble.capacity
    }

    pub(crate) fn start(&self) -> End {
        End {
            head: self.preamble.before,
            offset: PREAMBLE_BYTES,
        }
    }

    /// Whether the file still holds the commit that ended at `end`.
    pub(crate) fn holds(&self, end: End) -> bool {
        frame::link_before(self.bytes(), end.offset) == Some(&end.head.link.0)
    }

    /// Goes on from `end` over whole commits, as far as there are any.
    pub(crate) fn follow(&self, mut end: End) -> (End, Stop) {
        // The caller has read a synced position. The frames that it covers must not be read before
        // it was.
        fence(Ordering::Acquire);
        let mut next = end;
        loop {
            let seq = next.head.seq.next();
            match frame::read(self.bytes(), next.offset, &next.head.link.0) {
                Slot::Frame(frame) if frame.record.event.header.seq == seq => {
                    next = End {
                        head: Head {
                            seq,
                            link: Link(*frame.link),
                        },
                        offset: frame.end,
                    };
                    if frame.record.event.header.last_in_commit {
                        end = next;
                    }
                }
                Slot::Seal if next.offset == end.offset => return (end, Stop::Sealed),
                Slot::Blank if next.offset == end.offset => return (end, Stop::Blank),
                slot => {
                    return (
                        end,
                        Stop::Broken {
                            offset: next.offset,
                            seq,
                            what: slot.fault(),
                        },
                    );
                }
            }
        }
    }

    /// The error for a log that should go on past `end`, and stops.
    pub(crate) fn damage(&self, end: End, stop: Stop) -> Error {
        match stop {
            Stop::Broken { offset, seq, what } => Error::damaged(&self.name, offset, seq, what),
            _ => Error::damaged(
                &self.name,
                end.offset,
                end.head.seq.next(),
                Slot::Blank.fault(),
            ),
        }
    }

    /// The bytes after `end`, up to the last one that is not zero.
    pub(crate) fn tail(&self, end: End) -> &[u8] {
        self.tail_within(end, None)
    }

    /// The same, where all from `written_end` on is known to be zero. Reading a file's holes is slow.
    pub(crate) fn tail_within(&self, end: End, written_end: Option<usize>) -> &[u8] {
        const ZEROS: [u8; 4096] = [0; 4096];
        let written = written_end.and_then(|written| self.bytes().get(..written));
        let written = written.unwrap_or(self.bytes());
        let mut tail = written.get(end.offset..).unwrap_or_default();
        while let Some(shorter) = tail.strip_suffix(&ZEROS) {
            tail = shorter;
        }
        &tail[..tail
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1)]
    }

    /// Whether a sound frame after `end` says that the commit after `end` had reached the disk. If
    /// so, what is wrong with that commit is damage, and not an interrupted write.
    pub(crate) fn was_synced_past(&self, end: End) -> bool {
        let tail = self.tail(end).len();
        let possible = end.head.seq.0
            ..=end
                .head
                .seq
                .0
                .saturating_add((tail / frame::OVERHEAD) as u64 + 1);
        (end.offset..end.offset + tail).any(|offset| {
            frame::peek(self.bytes(), offset).is_some_and(|(seq, _)| possible.contains(&seq.0))
                && matches!(self.slot(offset), Slot::Frame(frame) if frame.synced > end.head.seq)
        })
    }

    #[inline]
    fn slot(&self, offset: usize) -> Slot<'_> {
        match frame::link_before(self.bytes(), offset) {
            Some(previous) => frame::read(self.bytes(), offset, previous),
            None => Slot::Blank,
        }
    }

    #[inline]
    fn frame(&self, offset: usize, seq: Seq) -> Result<Frame<'_>> {
        match self.slot(offset) {
            Slot::Frame(frame) if frame.record.event.header.seq == seq => Ok(frame),
            slot => Err(Error::damaged(&self.name, offset, seq, slot.fault())),
        }
    }

    /// Where the frame of `seq` starts.
    pub(crate) fn offset_of(&self, seq: Seq) -> Result<usize> {
        if let Some(offset) = self.hop_to(seq) {
            return Ok(offset);
        }
        // A length led astray. Checking every frame names the one that is at fault.
        (self.preamble.first().0..seq.0).try_fold(PREAMBLE_BYTES, |offset, seq| {
            Ok(self.frame(offset, Seq(seq))?.end)
        })
    }

    fn hop_to(&self, seq: Seq) -> Option<usize> {
        let first = self.preamble.first().0;
        let wanted = seq.0.checked_sub(first)?;
        let mut index = self.index.lock();
        let known = (wanted / INDEX_STRIDE).min(index.len() as u64 - 1);
        let mut offset = index[known as usize] as usize;
        for number in known * INDEX_STRIDE..=wanted {
            let (_, length) =
                frame::peek(self.bytes(), offset).filter(|(seq, _)| seq.0 == first + number)?;
            if number == index.len() as u64 * INDEX_STRIDE {
                index.push(offset as u32);
            }
            if number < wanted {
                offset += length;
            }
        }
        Some(offset)
    }

    #[inline]
    pub(crate) fn scan<B>(
        &self,
        seqs: RangeInclusive<Seq>,
        mut visit: impl FnMut(Found<'_>) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        let mut offset = self.offset_of(*seqs.start())?;
        for seq in seqs.start().0..=seqs.end().0 {
            let Frame {
                record, link, end, ..
            } = self.frame(offset, Seq(seq))?;
            if let ControlFlow::Break(value) = visit(Found {
                record,
                offset,
                stored_link: Some(link),
            }) {
                return Ok(ControlFlow::Break(value));
            }
            offset = end;
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The offset after the frame of `seq`, or after the preamble if that is before the segment.
    pub(crate) fn end_of(&self, seq: Seq) -> Result<usize> {
        if seq < self.preamble.first() {
            Ok(PREAMBLE_BYTES)
        } else {
            Ok(self.frame(self.offset_of(seq)?, seq)?.end)
        }
    }

    pub(crate) fn starts_with_removal(&self) -> bool {
        self.frame(PREAMBLE_BYTES, self.preamble.first())
            .is_ok_and(|frame| frame.record.event.header.kind == crate::REMOVAL_KIND)
    }
}

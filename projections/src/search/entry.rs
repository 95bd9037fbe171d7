//! What the corpus keeps of one document.

use std::ops::Range;

use relive_log::Seq;
use strum::VariantArray;

use super::language::Tongue;
use crate::model::Kind;
use crate::store::Row;

/// A document's place in the corpus, which is in the order of the log.
pub(super) type Ordinal = u32;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) seq: Seq,
    /// The event that replaced or deleted it, or 0.
    pub(super) until: Seq,
    /// Where its passages start among those of the corpus, and how many it has.
    pub(super) first_passage: u32,
    pub(super) passages: u32,
    pub(super) length: u32,
    pub(super) group: u32,
    pub(super) ordinal: Ordinal,
    pub(super) kind: Kind,
    /// That of its first passage.
    pub(super) tongue: Tongue,
}

impl Entry {
    #[inline]
    pub(super) fn is_live(&self, position: Seq) -> bool {
        self.seq <= position && (self.until == Seq(0) || position < self.until)
    }

    #[inline]
    pub(super) fn passage_places(&self) -> Range<usize> {
        let first = self.first_passage as usize;
        first..first + self.passages as usize
    }
}

/// Its fields in their order, each in little-endian.
impl Row for Entry {
    const BYTES: usize = 2 * 8 + 5 * 4 + 2;

    #[inline(always)]
    fn read(bytes: &[u8]) -> Self {
        let (seqs, rest) = bytes.split_at(2 * 8);
        let (numbers, variants) = rest.split_at(5 * 4);
        let seq = |at: usize| Seq(u64::from_le_bytes(seqs.as_chunks().0[at]));
        let number = |at: usize| u32::from_le_bytes(numbers.as_chunks().0[at]);
        Self {
            seq: seq(0),
            until: seq(1),
            first_passage: number(0),
            passages: number(1),
            length: number(2),
            group: number(3),
            ordinal: number(4),
            kind: Kind::ALL[usize::from(variants[0])],
            tongue: Tongue::VARIANTS[usize::from(variants[1])],
        }
    }

    fn write(&self, bytes: &mut [u8]) {
        let seqs = [self.seq.0, self.until.0].map(u64::to_le_bytes);
        let numbers = [
            self.first_passage,
            self.passages,
            self.length,
            self.group,
            self.ordinal,
        ];
        let numbers = numbers.map(u32::to_le_bytes);
        let variants = [self.kind as u8, self.tongue as u8];
        bytes.copy_from_slice(&[seqs.as_flattened(), numbers.as_flattened(), &variants].concat());
    }
}

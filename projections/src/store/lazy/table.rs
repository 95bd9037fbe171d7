//! Rows of one size, which are read straight from their bytes. It suits what a query goes through from
//! end to end.

use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Piece;

/// To change a stored row copies this many.
const BLOCK_ROWS: usize = if cfg!(test) { 4 } else { 1024 };

pub(crate) trait Row: 'static {
    const BYTES: usize;

    fn read(bytes: &[u8]) -> Self;

    fn write(&self, bytes: &mut [u8]);
}

impl Row for u64 {
    const BYTES: usize = size_of::<Self>();

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self::from_le_bytes(bytes.try_into().expect("a row has its size"))
    }

    fn write(&self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.to_le_bytes());
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct LazyTable<T> {
    blocks: Vec<Block>,
    len: usize,
    rows: PhantomData<T>,
}

enum Block {
    Stored(Piece),
    Changed(Vec<u8>),
}

impl Block {
    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Stored(piece) => piece,
            Self::Changed(bytes) => bytes,
        }
    }

    fn bytes_mut(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Changed(bytes) => bytes,
            Self::Stored(piece) => {
                *self = Self::Changed(piece.to_vec());
                self.bytes_mut()
            }
        }
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes())
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Piece::deserialize(deserializer).map(Self::Stored)
    }
}

impl<T> Default for LazyTable<T> {
    fn default() -> Self {
        Self {
            blocks: Vec::new(),
            len: 0,
            rows: PhantomData,
        }
    }
}

impl<T: Row> LazyTable<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The row at `place`, which it must have. Inlined, it reads no field that its caller does not use.
    #[inline(always)]
    pub(crate) fn at(&self, place: usize) -> T {
        let block = self.blocks[place / BLOCK_ROWS].bytes();
        T::read(&block[place % BLOCK_ROWS * T::BYTES..][..T::BYTES])
    }

    #[inline(always)]
    pub(crate) fn get(&self, place: usize) -> Option<T> {
        (place < self.len).then(|| self.at(place))
    }

    pub(crate) fn set(&mut self, place: usize, row: &T) {
        let block = self.blocks[place / BLOCK_ROWS].bytes_mut();
        row.write(&mut block[place % BLOCK_ROWS * T::BYTES..][..T::BYTES]);
    }

    pub(crate) fn push(&mut self, row: &T) {
        if self.len.is_multiple_of(BLOCK_ROWS) {
            self.blocks.push(Block::Changed(Vec::new()));
        }
        let block = self.blocks[self.len / BLOCK_ROWS].bytes_mut();
        block.resize(block.len() + T::BYTES, 0);
        self.set(self.len, row);
        self.len += 1;
    }

    pub(crate) fn range(
        &self,
        places: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = T> + use<'_, T> {
        places.map(|place| self.at(place))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = T> {
        self.range(0..self.len)
    }

    /// How many rows pass `test`. Those that do all come first.
    pub(crate) fn partition_point(&self, test: impl Fn(T) -> bool) -> usize {
        let mut open = 0..self.len;
        while !open.is_empty() {
            let middle = open.start.midpoint(open.end);
            if test(self.at(middle)) {
                open.start = middle + 1;
            } else {
                open.end = middle;
            }
        }
        open.start
    }
}

//! The file: a run of sections, each a length and its bytes, and each aligned for any load. The first
//! is the [`Header`], the second the vocabulary, and the rest are the network's weights.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use tokenizers::normalizers::BertNormalizer;

use crate::Cause;

const ALIGNMENT: usize = 64;

/// Raise this when the sections change.
pub(crate) const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) version: u32,
    /// Whatever its maker knows it by.
    pub(crate) label: String,
    pub(crate) shape: Shape,
    pub(crate) normalizer: BertNormalizer,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shape {
    /// How many parts a token's state has.
    pub(crate) width: usize,
    pub(crate) heads: usize,
    pub(crate) layers: usize,
}

#[derive(Default)]
pub(crate) struct Writer(pub(crate) Vec<u8>);

impl Writer {
    pub(crate) fn add<T: Pod>(&mut self, section: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(section);
        self.add_aligned(&(bytes.len() as u64).to_le_bytes());
        self.add_aligned(bytes);
    }

    fn add_aligned(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
    }
}

pub(crate) struct Reader<'f>(pub(crate) &'f [u8]);

impl<'f> Reader<'f> {
    pub(crate) fn next<T: Pod>(&mut self) -> Result<&'f [T], Cause> {
        let length = self.take_aligned(size_of::<u64>())?;
        let length = u64::from_le_bytes(length.try_into()?).try_into()?;
        let section = bytemuck::try_cast_slice(self.take_aligned(length)?);
        Ok(section.map_err(|_| "a section is damaged")?)
    }

    fn take_aligned(&mut self, length: usize) -> Result<&'f [u8], Cause> {
        let padded = length.checked_next_multiple_of(ALIGNMENT);
        let parts = padded.and_then(|padded| self.0.split_at_checked(padded));
        let (taken, rest) = parts.ok_or("the file is cut short")?;
        self.0 = rest;
        Ok(&taken[..length])
    }
}

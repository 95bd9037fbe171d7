//! The meaning of a text, as a vector.
//!
//! Its parts are kept as bytes. They take a quarter of the room of floats, and their dot product is
//! the same on every machine.

use std::sync::Arc;

use crate::error::Result;

/// A model that turns text into a vector.
pub trait Embedder: Send + Sync {
    /// Letters, digits and dashes that change whenever its vectors would.
    fn id(&self) -> &str;

    /// The vector, of length 1. It must depend on `text` alone.
    fn embed(&self, text: &str) -> Result<Vec<f32>>;

    /// A vector for each part of `text`, which is cut so that the model reads all its tokens.
    fn embed_whole(&self, text: &str) -> Result<Vec<Vec<f32>>> {
        Ok(vec![self.embed(text)?])
    }

    /// Whether it knows other languages than English.
    fn is_multilingual(&self) -> bool {
        false
    }

    /// The same model as it was when a run recorded another `id` for it.
    fn as_recorded(&self, _id: &str) -> Option<Arc<dyn Embedder>> {
        None
    }
}

pub(super) struct Vector {
    scale: f32,
    /// Each fits a signed byte.
    parts: Vec<i16>,
}

impl Vector {
    pub(super) fn of(embedder: &dyn Embedder, text: &str) -> Result<Self> {
        Ok(Self::new(&embedder.embed(text)?))
    }

    pub(super) fn of_whole(embedder: &dyn Embedder, text: &str) -> Result<Vec<Self>> {
        let parts = embedder.embed_whole(text)?;
        Ok(parts.iter().map(|floats| Self::new(floats)).collect())
    }

    pub(super) fn new(floats: &[f32]) -> Self {
        let largest = floats
            .iter()
            .fold(f32::MIN_POSITIVE, |most, part| part.abs().max(most));
        let scale = largest / 127.0;
        let parts = floats
            .iter()
            .map(|part| i16::from((part / scale).round() as i8))
            .collect();
        Self { scale, parts }
    }

    /// Itself plus `share` of the first stored vector of each passage, at a length of 1.
    pub(super) fn moved_towards<'p>(
        &self,
        passages: impl Iterator<Item = &'p [u8]>,
        share: f32,
    ) -> Self {
        let own = self.parts.iter().map(|part| f32::from(*part) * self.scale);
        let mut sum: Vec<_> = own.collect();
        for (scale, parts) in passages.filter_map(<[u8]>::split_first_chunk) {
            let scale = f32::from_le_bytes(*scale) * share;
            for (total, part) in sum.iter_mut().zip(parts) {
                *total += f32::from(part.cast_signed()) * scale;
            }
        }
        let squares: f32 = sum.iter().map(|part| part * part).sum();
        let mut moved = Self::new(&sum);
        moved.scale /= squares.sqrt().max(f32::MIN_POSITIVE);
        moved
    }

    /// Appends it as it is stored: its scale, and a signed byte a dimension.
    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.scale.to_le_bytes());
        bytes.extend(self.parts.iter().map(|part| *part as u8));
    }

    /// The cosine with the nearest of these stored vectors.
    #[inline]
    pub(super) fn nearest(&self, passages: &[u8]) -> Option<f32> {
        let size = size_of::<f32>() + self.parts.len();
        let (first, mut rest) = passages.split_at_checked(size)?;
        let mut nearest = self.cosine(first);
        while let Some((next, later)) = rest.split_at_checked(size) {
            nearest = nearest.max(self.cosine(next));
            rest = later;
        }
        Some(nearest)
    }

    #[inline]
    fn cosine(&self, passage: &[u8]) -> f32 {
        let Some((scale, parts)) = passage.split_first_chunk() else {
            return 0.0;
        };
        let sum = relive_embed::dot(parts, &self.parts);
        sum as f32 * self.scale * f32::from_le_bytes(*scale)
    }
}

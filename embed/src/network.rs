//! The network: the embeddings of some tokens, and then its layers one after another.

use crate::Cause;
use crate::attention::SPAN;
use crate::kernel::{Instructions, ROWS};
use crate::layer::{Layer, Norm};
use crate::layout::{Reader, Shape};
use crate::linear::Table;

/// Its fields, and those of its parts, are in the order of the file.
pub(crate) struct Network<'f> {
    shape: Shape,
    words: Table<'f>,
    /// Each position's embedding, with that of the first type of token added.
    positions: &'f [f32],
    norm: Norm<'f>,
    layers: Vec<Layer<'f>>,
}

impl<'f> Network<'f> {
    pub(crate) fn read(file: &mut Reader<'f>, shape: Shape) -> Result<Self, Cause> {
        if shape.width == 0 || !shape.width.is_multiple_of(shape.heads.saturating_mul(SPAN)) {
            return Err("its heads do not fit its width".into());
        }
        Ok(Self {
            shape,
            words: Table::read(file)?,
            positions: file.next()?,
            norm: Norm::read(file)?,
            layers: (0..shape.layers)
                .map(|_| Layer::read(file, shape.width))
                .collect::<Result<_, _>>()?,
        })
    }

    /// The last state of each token.
    pub(crate) fn run(&self, ids: &[u32], with: Instructions) -> Result<Vec<f32>, Cause> {
        let width = self.shape.width;
        if ids.is_empty() || ids.len() * width > self.positions.len() {
            return Err("it cannot read this many tokens".into());
        }
        let mut states = vec![0.0; ids.len().next_multiple_of(ROWS) * width];
        for (state, &id) in states.chunks_mut(width).zip(ids) {
            self.words
                .add_to(state, id as usize)
                .ok_or("a token has no embedding")?;
        }
        self.norm.apply(&mut states, self.positions, width);
        // From outside the pool, each layer would have to wake it, and then be woken.
        rayon::scope(|_| {
            for layer in &self.layers {
                layer.apply(&mut states, ids.len(), self.shape, with);
            }
        });
        states.truncate(ids.len() * width);
        Ok(states)
    }
}

#[cfg(test)]
mod tests {
    use super::Instructions::*;
    use super::*;
    use crate::layout::Writer;
    use crate::linear::Linear;

    const SHAPE: Shape = Shape {
        width: 128,
        heads: 2,
        layers: 2,
    };

    fn random_file() -> Vec<u32> {
        let mut random = fastrand::Rng::with_seed(20);
        let mut values = |count: usize| Vec::from_iter((0..count).map(|_| random.f32() - 0.5));
        let mut file = Writer::default();
        Table::write(&mut file, &values(50 * 128), 128);
        for size in [64 * 128, 128, 128] {
            file.add(&values(size));
        }
        for _ in 0..SHAPE.layers {
            for sizes in [&[(128, 128); 4][..], &[(128, 256), (256, 128)]] {
                for (inputs, outputs) in sizes {
                    Linear::write(&mut file, &values(inputs * outputs), &values(*outputs)).unwrap();
                }
                file.add(&values(128));
                file.add(&values(128));
            }
        }
        Vec::from_iter(
            file.0
                .as_chunks()
                .0
                .iter()
                .map(|it| u32::from_ne_bytes(*it)),
        )
    }

    #[test]
    fn every_processor_gives_the_same_bits() {
        let file = random_file();
        let network = Network::read(&mut Reader(bytemuck::cast_slice(&file)), SHAPE).unwrap();
        let mut checksum = 0_u32;
        for tokens in [1, 5, 32, 47] {
            let ids = Vec::from_iter(0..tokens);
            let [plain, avx2, avx512] = [Portable, Avx2, Avx512].map(|instructions| {
                let states = network.run(&ids, instructions).unwrap();
                Vec::from_iter(states.into_iter().map(f32::to_bits))
            });
            assert!(plain == avx2 && plain == avx512, "{tokens} tokens");
            checksum = plain
                .iter()
                .fold(checksum, |sum, bits| sum.rotate_left(5) ^ bits);
        }
        // If this changes, so must the id of the vectors.
        assert_eq!(checksum, 1_992_712_050);
    }

    #[test]
    fn a_file_that_is_cut_short_and_a_token_out_of_range_are_refused() {
        let file = random_file();
        let bytes: &[u8] = bytemuck::cast_slice(&file);
        for length in [0, 8, 64, bytes.len() / 2, bytes.len() - 1] {
            assert!(Network::read(&mut Reader(&bytes[..length]), SHAPE).is_err());
        }
        let network = Network::read(&mut Reader(bytes), SHAPE).unwrap();
        assert!(network.run(&[50], Portable).is_err() && network.run(&[1; 65], Portable).is_err());
    }
}

//! One layer of the network. But for attention, each token is worked on alone, so blocks of tokens
//! go to all the cores, and no bit depends on how they are shared out.

use rayon::prelude::*;

use crate::Cause;
use crate::attention::Context;
use crate::floats::{gelu, normalise};
use crate::kernel::{Instructions, Kernel, ROWS, Work};
use crate::layout::{Reader, Shape};
use crate::linear::{Inputs, Linear};
use crate::scratch::Scratch;

/// All that is worked out for this many tokens stays in a core's own cache.
const BLOCK_TOKENS: usize = 32;

/// Cuts `states` into blocks of much the same size, as many for each core.
fn blocks_of(mut states: &mut [f32], width: usize) -> Vec<&mut [f32]> {
    let groups = states.len() / width / ROWS;
    let count = groups.div_ceil(BLOCK_TOKENS / ROWS);
    let count = count
        .next_multiple_of(rayon::current_num_threads())
        .min(groups);
    let mut blocks = Vec::new();
    for number in 0..count {
        let own = groups * (number + 1) / count - groups * number / count;
        blocks.extend(states.split_off_mut(..own * ROWS * width));
    }
    blocks
}

pub(crate) struct Layer<'f> {
    query: Linear<'f>,
    key: Linear<'f>,
    value: Linear<'f>,
    mixing: Linear<'f>,
    mixed_norm: Norm<'f>,
    widening: Linear<'f>,
    narrowing: Linear<'f>,
    norm: Norm<'f>,
}

pub(crate) struct Norm<'f> {
    gains: &'f [f32],
    biases: &'f [f32],
}

impl<'f> Norm<'f> {
    pub(crate) fn read(file: &mut Reader<'f>) -> Result<Self, Cause> {
        Ok(Self {
            gains: file.next()?,
            biases: file.next()?,
        })
    }

    /// Adds `changes` to `states`, and normalises each token's.
    #[inline(always)]
    pub(crate) fn apply(&self, states: &mut [f32], changes: &[f32], width: usize) {
        for (part, change) in states.iter_mut().zip(changes) {
            *part += change;
        }
        for state in states.chunks_mut(width) {
            normalise(state, self.gains, self.biases);
        }
    }
}

impl<'f> Layer<'f> {
    pub(crate) fn read(file: &mut Reader<'f>, width: usize) -> Result<Self, Cause> {
        let query = Linear::read(file, width)?;
        let key = Linear::read(file, width)?;
        let value = Linear::read(file, width)?;
        let mixing = Linear::read(file, width)?;
        let mixed_norm = Norm::read(file)?;
        let widening = Linear::read(file, width)?;
        let narrowing = Linear::read(file, widening.outputs())?;
        if [&query, &key, &value, &mixing, &narrowing]
            .iter()
            .any(|it| it.outputs() != width)
        {
            return Err("its layers do not keep their width".into());
        }
        Ok(Self {
            query,
            key,
            value,
            mixing,
            mixed_norm,
            widening,
            narrowing,
            norm: Norm::read(file)?,
        })
    }

    /// `states` has padding after the first `tokens`.
    pub(crate) fn apply(
        &self,
        states: &mut [f32],
        tokens: usize,
        shape: Shape,
        with: Instructions,
    ) {
        let layer = self;
        let width = shape.width;
        let blocks = blocks_of(states, width);
        let projected: Vec<_> = blocks
            .par_iter()
            .map(|states| {
                with.run(Projecting {
                    layer,
                    states,
                    width,
                })
            })
            .collect();

        let rows = projected
            .iter()
            .flat_map(|block| block.keys.chunks(width).zip(block.values.chunks(width)));
        let context = &Context::new(rows, tokens, shape);
        blocks
            .into_par_iter()
            .zip(&projected)
            .for_each(|(states, block)| {
                let queries = &block.queries;
                with.run(Mixing {
                    layer,
                    states,
                    width,
                    queries,
                    context,
                });
            });
    }
}

/// The half of a layer that comes before attention, for one block.
struct Projecting<'a> {
    layer: &'a Layer<'a>,
    states: &'a [f32],
    width: usize,
}

struct Projected {
    queries: Scratch<f32>,
    keys: Scratch<f32>,
    values: Scratch<f32>,
}

impl Work for Projecting<'_> {
    type Output = Projected;

    #[inline(always)]
    fn with(self, kernel: impl Kernel) -> Projected {
        let inputs = Inputs::of(self.states, self.width);
        Projected {
            queries: self.layer.query.apply(&inputs, kernel),
            keys: self.layer.key.apply(&inputs, kernel),
            values: self.layer.value.apply(&inputs, kernel),
        }
    }
}

/// The other half.
struct Mixing<'a> {
    layer: &'a Layer<'a>,
    states: &'a mut [f32],
    width: usize,
    queries: &'a [f32],
    context: &'a Context,
}

impl Work for Mixing<'_> {
    type Output = ();

    #[inline(always)]
    fn with(self, kernel: impl Kernel) {
        let Self {
            layer,
            states,
            width,
            ..
        } = self;
        let attended = self.context.attend(self.queries);
        let mixed = layer.mixing.apply(&Inputs::of(&attended, width), kernel);
        layer.mixed_norm.apply(states, &mixed, width);

        let mut wide = layer.widening.apply(&Inputs::of(states, width), kernel);
        for part in wide.iter_mut() {
            *part = gelu(*part);
        }
        let inputs = Inputs::of(&wide, layer.widening.outputs());
        let narrowed = layer.narrowing.apply(&inputs, kernel);
        layer.norm.apply(states, &narrowed, width);
    }
}

//! One layer of the network. But for attention, each token is worked on alone, so blocks of tokens
//! go to all the cores, and no bit depends on how they are shared out.

use rayon::prelude::*;

use crate::Cause;
use crate::attention::Context;
use crate::floats::{gelu, normalise};
use crate::kernel::{Instructions, Kernel, ROWS, Work};
use crate::layout::{Reader, Shape};
use crate::linear::{Inputs, Linear};

/// All that is worked out for this many tokens stays in a core's own cache.
const BLOCK_TOKENS: usize = 32;

/// How many tokens a block has, so that each core gets as many blocks as the others.
fn block_tokens(tokens: usize) -> usize {
    let blocks = tokens.div_ceil(BLOCK_TOKENS);
    let blocks = blocks.next_multiple_of(rayon::current_num_threads());
    tokens.div_ceil(blocks).next_multiple_of(ROWS)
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
        let block = block_tokens(tokens) * width;
        let blocks = states.par_chunks(block);
        let projected: Vec<_> = blocks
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
        let blocks = states.par_chunks_mut(block);
        blocks.zip(&projected).for_each(|(states, block)| {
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
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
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
        for part in &mut wide {
            *part = gelu(*part);
        }
        let inputs = Inputs::of(&wide, layer.widening.outputs());
        let narrowed = layer.narrowing.apply(&inputs, kernel);
        layer.norm.apply(states, &narrowed, width);
    }
}

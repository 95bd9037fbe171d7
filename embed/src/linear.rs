//! A matrix of weights with a bias, and a table of embeddings. Both are kept as bytes, with a scale for
//! each output or row.

use crate::Cause;
use crate::floats::quantise;
use crate::kernel::{COLUMNS, Kernel, LANE_COLUMNS, Pair, Strip, Sums};
use crate::layout::{Reader, Writer};
use crate::scratch::Scratch;

const WEIGHT_LIMIT: f32 = 127.0;

/// `values` as bytes, and what each unit stands for.
fn to_bytes(values: &[f32]) -> (Vec<i8>, f32) {
    let mut whole = vec![0; values.len()];
    let scale = quantise(values, WEIGHT_LIMIT, &mut whole);
    (whole.into_iter().map(|it| it as i8).collect(), scale)
}

pub(crate) struct Linear<'f> {
    /// For each [`LANE_COLUMNS`] outputs, a strip for each pair of inputs.
    panels: &'f [Strip],
    scales: &'f [f32],
    biases: &'f [f32],
}

/// The states of some tokens as whole numbers, with a scale for each token.
pub(crate) struct Inputs {
    whole: Scratch<i16>,
    scales: Vec<f32>,
}

impl Inputs {
    #[inline(always)]
    pub(crate) fn of(states: &[f32], width: usize) -> Self {
        // No sum of products may leave 32 bits.
        let limit = (i32::MAX as usize / WEIGHT_LIMIT as usize / width).min(i16::MAX as usize) - 1;
        let mut whole = Scratch::new(states.len());
        let mut scales = Vec::new();
        for (state, whole) in states.chunks(width).zip(whole.chunks_mut(width)) {
            scales.push(quantise(state, limit as f32, whole));
        }
        Self { whole, scales }
    }
}

impl<'f> Linear<'f> {
    /// `weights` has a row for each input.
    pub(crate) fn write(file: &mut Writer, weights: &[f32], biases: &[f32]) -> Result<(), Cause> {
        let outputs = biases.len();
        let inputs = weights.len() / outputs.max(1);
        if inputs == 0 || !outputs.is_multiple_of(COLUMNS) || !inputs.is_multiple_of(COLUMNS) {
            return Err("a layer has another size than a multiple of 64".into());
        }
        let mut panels = vec![Strip::default(); outputs / LANE_COLUMNS * inputs / 2];
        let mut scales = Vec::new();
        for output in 0..outputs {
            let column: Vec<_> = weights[output..].iter().step_by(outputs).copied().collect();
            let (bytes, scale) = to_bytes(&column);
            let lane = &mut panels[output / LANE_COLUMNS * inputs / 2..];
            for (strip, pair) in lane.iter_mut().zip(bytes.as_chunks().0) {
                strip[output % LANE_COLUMNS] = *pair;
            }
            scales.push(scale);
        }
        file.add::<Strip>(&panels);
        file.add(&scales);
        file.add(biases);
        Ok(())
    }

    pub(crate) fn read(file: &mut Reader<'f>, inputs: usize) -> Result<Self, Cause> {
        let linear = Self {
            panels: file.next()?,
            scales: file.next()?,
            biases: file.next()?,
        };
        let outputs = linear.outputs();
        let weights = size_of_val(linear.panels);
        if linear.scales.len() != outputs || weights != inputs * outputs {
            return Err("its layers do not fit each other".into());
        }
        Ok(linear)
    }

    pub(crate) fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// The count of tokens is a multiple of [`ROWS`](crate::kernel::ROWS).
    #[inline(always)]
    pub(crate) fn apply(&self, inputs: &Inputs, kernel: impl Kernel) -> Scratch<f32> {
        let tokens = inputs.scales.len();
        let pairs: &[Pair] = inputs.whole.as_chunks().0;
        let panel_strips = pairs.len() / tokens * COLUMNS / LANE_COLUMNS;
        let mut outputs = Scratch::new(tokens * self.outputs());
        let mut sums = vec![Sums::default(); tokens];
        for (number, panel) in self.panels.chunks(panel_strips).enumerate() {
            kernel(pairs, panel, &mut sums);
            let start = number * COLUMNS;
            let scales = &self.scales[start..][..COLUMNS];
            let biases = &self.biases[start..][..COLUMNS];
            let rows = outputs.chunks_mut(self.outputs());
            for ((row, sums), unit) in rows.zip(&sums).zip(&inputs.scales) {
                let sums = sums.as_flattened();
                let row = &mut row[start..][..COLUMNS];
                for at in 0..COLUMNS {
                    row[at] = sums[at] as f32 * unit * scales[at] + biases[at];
                }
            }
        }
        outputs
    }
}

pub(crate) struct Table<'f> {
    rows: &'f [i8],
    scales: &'f [f32],
}

impl<'f> Table<'f> {
    pub(crate) fn write(file: &mut Writer, values: &[f32], width: usize) {
        let (rows, scales): (Vec<_>, Vec<_>) = values.chunks(width).map(to_bytes).unzip();
        file.add(&rows.concat());
        file.add(&scales);
    }

    pub(crate) fn read(file: &mut Reader<'f>) -> Result<Self, Cause> {
        Ok(Self {
            rows: file.next()?,
            scales: file.next()?,
        })
    }

    /// Adds a row to `state`. `None` if it has no such row.
    pub(crate) fn add_to(&self, state: &mut [f32], row: usize) -> Option<()> {
        let scale = self.scales.get(row)?;
        let bytes = self.rows.chunks_exact(state.len()).nth(row)?;
        for (part, byte) in state.iter_mut().zip(bytes) {
            *part += f32::from(*byte) * scale;
        }
        Some(())
    }
}

//! Each token's mix of the values of all the tokens, by how well its query fits their keys.

use crate::floats::exponentiate;
use crate::kernel::ROWS;
use crate::layout::Shape;
use crate::scratch::Scratch;

/// How many sums of a row are worked on at once. A head's width is a multiple of it.
pub(crate) const SPAN: usize = 32;

type Span = [f32; SPAN];

/// For each row, the sum of the `spans`, each times that row's factor for it.
#[inline(always)]
fn weighted(rows: [&[f32]; ROWS], spans: &[Span]) -> [Span; ROWS] {
    let rows = rows.map(|row| &row[..spans.len()]);
    let mut sums = [[0.0; SPAN]; ROWS];
    // The sums of half a span fit the registers of any processor.
    for half in 0..2 {
        let mut own = [[0.0; SPAN / 2]; ROWS];
        for (at, span) in spans.iter().enumerate() {
            let values = span.as_chunks::<{ SPAN / 2 }>().0[half];
            for (row, own) in rows.iter().zip(&mut own) {
                for (sum, value) in own.iter_mut().zip(values) {
                    *sum += row[at] * value;
                }
            }
        }
        for (sums, own) in sums.iter_mut().zip(own) {
            sums.as_chunks_mut().0[half] = own;
        }
    }
    sums
}

/// The keys and values of all the tokens of a text, laid out for each head.
pub(crate) struct Context {
    tokens: usize,
    shape: Shape,
    heads: Vec<Head>,
}

struct Head {
    /// For each span of tokens, each part of their keys.
    keys: Scratch<Span>,
    /// For each span of parts, each token's values.
    values: Scratch<Span>,
}

impl Context {
    /// `rows` gives each token's key and value. Those after the first `tokens` are padding, and no
    /// token attends to them.
    pub(crate) fn new<'r>(
        rows: impl Iterator<Item = (&'r [f32], &'r [f32])>,
        tokens: usize,
        shape: Shape,
    ) -> Self {
        let depth = shape.width / shape.heads;
        let sharpness = 1.0 / (depth as f32).sqrt();
        let empty_head = |_| Head {
            keys: Scratch::new(tokens.div_ceil(SPAN) * depth),
            values: Scratch::new(depth / SPAN * tokens),
        };
        let mut heads: Vec<_> = (0..shape.heads).map(empty_head).collect();
        // The scores of padding are thrown away, but what was left there could be slow to multiply.
        for head in &mut heads {
            head.keys[tokens / SPAN * depth..].fill([0.0; SPAN]);
        }
        for (token, (key, value)) in rows.take(tokens).enumerate() {
            let parts = key.chunks(depth).zip(value.chunks(depth));
            for (head, (key, value)) in heads.iter_mut().zip(parts) {
                for (span, part) in head.keys[token / SPAN * depth..].iter_mut().zip(key) {
                    span[token % SPAN] = part * sharpness;
                }
                for (number, span) in value.as_chunks().0.iter().enumerate() {
                    head.values[number * tokens + token] = *span;
                }
            }
        }
        Self {
            tokens,
            shape,
            heads,
        }
    }

    /// The mix for each of `queries`, whose count is a multiple of [`ROWS`].
    #[inline(always)]
    pub(crate) fn attend(&self, queries: &[f32]) -> Scratch<f32> {
        let width = self.shape.width;
        let depth = width / self.shape.heads;
        let padded = self.tokens.next_multiple_of(SPAN);
        let mut mixed = Scratch::new(queries.len());
        let mut scores = vec![0.0; ROWS * padded];

        for (place, head) in self.heads.iter().enumerate() {
            for first in (0..queries.len() / width).step_by(ROWS) {
                let start = |row: usize| (first + row) * width + place * depth;
                let rows = std::array::from_fn(|row| &queries[start(row)..]);
                for (number, spans) in head.keys.chunks(depth).enumerate() {
                    for (row, sums) in weighted(rows, spans).iter().enumerate() {
                        scores[row * padded + number * SPAN..][..SPAN].copy_from_slice(sums);
                    }
                }
                let mut shares = [0.0; ROWS];
                for (share, scores) in shares.iter_mut().zip(scores.chunks_mut(padded)) {
                    scores[self.tokens..].fill(f32::NEG_INFINITY);
                    *share = 1.0 / exponentiate(scores);
                }
                let rows = std::array::from_fn(|row| &scores[row * padded..]);
                for (number, spans) in head.values.chunks(self.tokens).enumerate() {
                    for (row, sums) in weighted(rows, spans).iter().enumerate() {
                        let parts = &mut mixed[start(row) + number * SPAN..];
                        for (part, sum) in parts.iter_mut().zip(sums) {
                            *part = sum * shares[row];
                        }
                    }
                }
            }
        }
        mixed
    }
}

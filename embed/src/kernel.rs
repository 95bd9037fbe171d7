//! The products of some tokens with a panel of weights, where nearly all the time goes. They are
//! integers, so each form gives the same sums.

/// How many tokens are multiplied at once.
pub(crate) const ROWS: usize = 4;

/// How many outputs a lane has. A panel is four lanes, one after another.
pub(crate) const LANE_COLUMNS: usize = 16;
const LANES: usize = 4;
pub(crate) const COLUMNS: usize = LANES * LANE_COLUMNS;

/// Two neighbouring inputs of a token.
pub(crate) type Pair = [i16; 2];

/// The weights of a lane's outputs for one pair of inputs. A lane has a strip for each pair.
pub(crate) type Strip = [[i8; 2]; LANE_COLUMNS];

/// Those of one token.
pub(crate) type Sums = [[i32; LANE_COLUMNS]; LANES];

/// Takes each token's pairs and a panel, and sets each token's sums. The count of tokens is a multiple
/// of [`ROWS`].
pub(crate) trait Kernel: Fn(&[Pair], &[Strip], &mut [Sums]) + Copy {}

impl<K: Fn(&[Pair], &[Strip], &mut [Sums]) + Copy> Kernel for K {}

/// Work that is compiled once for each kernel, with that kernel's instructions. For that, `with` and
/// all that it calls must be inlined.
pub(crate) trait Work {
    type Output;

    fn with(self, kernel: impl Kernel) -> Self::Output;
}

/// The widest instructions that may be used, if the processor has them. All give the same bits.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
#[allow(dead_code, reason = "tests ask for the narrower ones")]
pub(crate) enum Instructions {
    Portable,
    Avx2,
    Avx512,
}

impl Instructions {
    #[allow(unsafe_code, reason = "instructions are chosen as it runs")]
    pub(crate) fn run<W: Work>(self, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        {
            let has_avx512 = is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vnni");
            if has_avx512 && self >= Self::Avx512 {
                // SAFETY: the processor has all that this is compiled for.
                return unsafe { x86::with_avx512(work) };
            }
            if is_x86_feature_detected!("avx2") && self >= Self::Avx2 {
                // SAFETY: as above.
                return unsafe { x86::with_avx2(work) };
            }
        }
        work.with(portable)
    }
}

fn portable(pairs: &[Pair], panel: &[Strip], sums: &mut [Sums]) {
    let depth = panel.len() / LANES;
    for (place, lane) in panel.chunks(depth).enumerate() {
        for (row, sums) in pairs.chunks(depth).zip(&mut *sums) {
            let mut own = [0_i32; LANE_COLUMNS];
            for (inputs, strip) in row.iter().zip(lane) {
                for (sum, weights) in own.iter_mut().zip(strip) {
                    let first = i32::from(inputs[0]) * i32::from(weights[0]);
                    let second = i32::from(inputs[1]) * i32::from(weights[1]);
                    *sum = sum.wrapping_add(first + second);
                }
            }
            sums[place] = own;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::array;

    use bytemuck::cast;

    use super::{LANES, Pair, ROWS, Strip, Sums, Work};

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub(super) fn with_avx512<W: Work>(work: W) -> W::Output {
        work.with(|pairs, panel, sums| avx512(pairs, panel, sums))
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn with_avx2<W: Work>(work: W) -> W::Output {
        work.with(|pairs, panel, sums| avx2(pairs, panel, sums))
    }

    /// The first `N` parts of `all`, each of this length.
    #[inline(always)]
    fn parts<T, const N: usize>(all: &[T], length: usize) -> [&[T]; N] {
        array::from_fn(|part| &all[part * length..][..length])
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    #[inline(never)]
    fn avx512(pairs: &[Pair], panel: &[Strip], sums: &mut [Sums]) {
        let depth = panel.len() / LANES;
        let [a, b, c, d] = parts(panel, depth);
        for (rows, sums) in pairs.chunks(ROWS * depth).zip(sums.as_chunks_mut().0) {
            let rows: [_; ROWS] = parts(rows, depth);
            let mut own = [[_mm512_setzero_si512(); LANES]; ROWS];
            for at in 0..depth {
                let weights = [
                    _mm512_cvtepi8_epi16(cast(a[at])),
                    _mm512_cvtepi8_epi16(cast(b[at])),
                    _mm512_cvtepi8_epi16(cast(c[at])),
                    _mm512_cvtepi8_epi16(cast(d[at])),
                ];
                for (row, own) in rows.iter().zip(&mut own) {
                    let inputs = _mm512_set1_epi32(cast(row[at]));
                    for (sum, weights) in own.iter_mut().zip(weights) {
                        *sum = _mm512_dpwssd_epi32(*sum, inputs, weights);
                    }
                }
            }
            *sums = cast::<_, [Sums; ROWS]>(own);
        }
    }

    /// Its registers hold the sums of one lane, whose weights stay in the nearest cache for all the
    /// tokens.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    fn avx2(pairs: &[Pair], panel: &[Strip], sums: &mut [Sums]) {
        let depth = panel.len() / LANES;
        for (place, lane) in panel.chunks_exact(depth).enumerate() {
            for (rows, sums) in pairs.chunks(ROWS * depth).zip(sums.chunks_mut(ROWS)) {
                let rows: [_; ROWS] = parts(rows, lane.len());
                let mut own = [[_mm256_setzero_si256(); 2]; ROWS];
                for (at, strip) in lane.iter().enumerate() {
                    let [a, b]: [__m128i; 2] = cast(*strip);
                    let weights = [_mm256_cvtepi8_epi16(a), _mm256_cvtepi8_epi16(b)];
                    for (row, own) in rows.iter().zip(&mut own) {
                        let inputs = _mm256_set1_epi32(cast(row[at]));
                        for (sum, weights) in own.iter_mut().zip(weights) {
                            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(inputs, weights));
                        }
                    }
                }
                for (sums, own) in sums.iter_mut().zip(own) {
                    sums[place] = cast(own);
                }
            }
        }
    }
}

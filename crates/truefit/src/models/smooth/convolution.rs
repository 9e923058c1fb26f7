//! `out[i] = Σ taps[k]·input[i + k]`, for taps that lie on a polynomial.
//!
//! Short filters are summed directly. For long ones the outputs are taken in blocks. Most inputs
//! are under the taps for every output of a block, and their share is a polynomial in `i` of the
//! taps' degree, so it is summed at `degree + 1` outputs and interpolated to the others. Only the
//! two ramps, where the window enters and leaves, are summed directly. That costs about
//! `2·sqrt(taps·degree)` products an output. Unlike running sums or a Fourier transform it stays
//! local: an output depends on no input, NaN included, more than [`GROUP`] places outside its window.

use fearless_simd::Simd;

use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Vector};

/// Blocks are multiples of this, which is two of the widest vectors.
const GROUP: usize = 16;
/// Blocks summed side by side, so that they share each load of the taps.
const BLOCKS: usize = 4;

pub(super) struct Convolution {
    taps: Vec<f64>,
    blocks: Option<Blocks>,
}

struct Blocks {
    size: usize,
    /// The inputs `size..core_end` are under every output's taps, and under no first or last tap.
    core_end: usize,
    /// The outputs at which the core is summed.
    nodes: Vec<usize>,
    /// Lagrange's polynomial of each node, at each output of a block.
    cardinals: Vec<f64>,
    /// The taps reversed, with [`GROUP`] zeros at each end.
    reversed: Vec<f64>,
}

impl Convolution {
    /// All of `taps` but the first and the last must lie on a polynomial of `degree`.
    pub(super) fn new(taps: Vec<f64>, degree: usize) -> Self {
        let (count, terms) = (taps.len(), degree + 1);
        // The second bound keeps the nodes distinct when they are rounded to whole outputs.
        let size = (count * terms).isqrt().max(terms * terms / 2).next_multiple_of(GROUP);
        let worthwhile = count > 2 * size + GROUP && size + count * terms / size < count * 3 / 4;
        let blocks = worthwhile.then(|| Blocks::new(&taps, size, terms));
        Self { taps, blocks }
    }

    /// Outputs are computed in multiples of this.
    pub(super) fn granule(&self) -> usize {
        self.blocks.as_ref().map_or(2 * GROUP, |blocks| BLOCKS * blocks.size)
    }

    /// `out` holds whole granules, and `input` is longer by the number of taps less one.
    #[inline(never)]
    pub(super) fn apply(&self, input: &[f64], out: &mut [f64]) {
        vectorised!(simd => self.kernel(simd, input, out));
    }

    #[inline(always)]
    fn kernel<S: Simd>(&self, simd: S, input: &[f64], out: &mut [f64]) {
        let Some(blocks) = &self.blocks else {
            let width = Vector::<S>::LEN;
            let wide = out.len() - out.len() % (8 * width);
            self.direct::<S, 8>(simd, input, &mut out[..wide]);
            return self.direct::<S, 4>(simd, &input[wide..], &mut out[wide..]);
        };
        let granule = self.granule();
        for (index, out) in out.chunks_exact_mut(granule).enumerate() {
            blocks.apply(simd, &self.taps, &input[index * granule..], out);
        }
    }

    #[inline(always)]
    fn direct<S: Simd, const VECTORS: usize>(&self, simd: S, input: &[f64], out: &mut [f64]) {
        let width = Vector::<S>::LEN;
        for (index, out) in out.chunks_exact_mut(VECTORS * width).enumerate() {
            let mut sums = [Vector::splat(simd, 0.0); VECTORS];
            let shifts = input[index * VECTORS * width..].windows(VECTORS * width);
            for (&tap, input) in self.taps.iter().zip(shifts) {
                let tap = Vector::splat(simd, tap);
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = Vector::load(simd, &input[vector * width..]).fma(tap, *sum);
                }
            }
            for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(width)) {
                sum.store(out);
            }
        }
    }
}

impl Blocks {
    fn new(taps: &[f64], size: usize, terms: usize) -> Self {
        // Chebyshev's extreme points, on which interpolation is well conditioned.
        let node = |index: usize| {
            let angle = std::f64::consts::PI * index as f64 / (terms - 1).max(1) as f64;
            ((size - 1) as f64 * (1.0 - angle.cos()) / 2.0).round() as usize
        };
        let nodes: Vec<usize> = (0..terms).map(node).collect();
        let cardinal = |node: usize, at: usize| {
            let others = nodes.iter().filter(|&&other| other != node);
            others.map(|&other| (at as f64 - other as f64) / (node as f64 - other as f64)).product()
        };
        let cardinals =
            nodes.iter().flat_map(|&node| (0..size).map(move |at| cardinal(node, at))).collect();
        let padding = [0.0; GROUP].iter();
        let reversed = padding.clone().chain(taps.iter().rev()).chain(padding).copied().collect();
        Self { size, core_end: (taps.len() - 1) / 8 * 8, nodes, cardinals, reversed }
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, taps: &[f64], input: &[f64], out: &mut [f64]) {
        let (size, width) = (self.size, Vector::<S>::LEN);
        let zero = Vector::splat(simd, 0.0);
        let part = |start: usize, end: usize| -> [&[f64]; BLOCKS] {
            std::array::from_fn(|block| &input[block * size + start..][..end - start])
        };
        for first in (0..size).step_by(2 * width) {
            let mut sums = [[zero; 2]; BLOCKS];
            for (start, end) in [(first, size), (self.core_end, first + 2 * width + taps.len() - 1)]
            {
                // Input `end - 1` meets the taps from here on, and each earlier input one further.
                let taps = &self.reversed[GROUP + taps.len() + first - end..];
                let taps = taps[..end - start + 2 * width - 1].windows(2 * width);
                let inputs = part(start, end);
                for (at, taps) in (0..end - start).rev().zip(taps) {
                    let taps = [Vector::load(simd, taps), Vector::load(simd, &taps[width..])];
                    for (sums, input) in sums.iter_mut().zip(inputs) {
                        let value = Vector::splat(simd, input[at]);
                        *sums = [taps[0].fma(value, sums[0]), taps[1].fma(value, sums[1])];
                    }
                }
            }
            for (block, sums) in sums.into_iter().enumerate() {
                let out = &mut out[block * size + first..][..2 * width];
                sums[0].store(out);
                sums[1].store(&mut out[width..]);
            }
        }
        let [a, b, c, d] = part(size, self.core_end).map(|core| core.chunks_exact(width));
        let cores = a.zip(b).zip(c.zip(d));
        for (&node, cardinal) in self.nodes.iter().zip(self.cardinals.chunks_exact(size)) {
            let mut sums = [zero; BLOCKS];
            for (taps, ((a, b), (c, d))) in
                taps[size - node..].chunks_exact(width).zip(cores.clone())
            {
                let taps = Vector::load(simd, taps);
                for (sum, core) in sums.iter_mut().zip([a, b, c, d]) {
                    *sum = Vector::load(simd, core).fma(taps, *sum);
                }
            }
            for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(size)) {
                let share = Vector::splat(simd, sum.sum());
                for (out, cardinal) in out.chunks_exact_mut(width).zip(cardinal.chunks_exact(width))
                {
                    Vector::load(simd, cardinal).fma(share, Vector::load(simd, out)).store(out);
                }
            }
        }
    }
}

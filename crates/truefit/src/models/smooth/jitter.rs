//! The correction to an even filter for x that is only nearly even, as that of `linspace` is.
//!
//! Let sample i lie δ[i] steps from its even place. With φ[m] the orthonormal polynomials, a[m] the
//! projections of y on them, and k the polynomial that the filter's taps lie on, the result at the
//! centre c moves, to first order, by
//!
//! ```text
//! Σ δ[i]·y[i]·k′(i)  +  Σ a[m]·(δ[c]·φ[m]′(c) − Σ δ[i]·(k·φ[m])′(i))
//! ```
//!
//! where a derivative's filter has one more derivative of φ[m] at c. Every sum over i is a
//! convolution. What is left is at most about `10·(δ·‖φ′‖)²·‖k‖·‖y‖`, which sets the largest δ.

use super::Window;
use super::convolution::Convolution;
use super::orthonormal::OrthonormalTable;
use crate::numeric::simd::vectorised;
use crate::numeric::{Double, Lanes};

/// The share of the largest |y| that the second-order terms may come to.
const TOLERANCE: f64 = 1e-13;
/// No window allows a larger δ than this.
const MOST_JITTER: f64 = 1e-3;

pub(super) struct Jitter {
    pub(super) step: f64,
    /// The largest δ.
    limit: f64,
    reach: usize,
    /// k′.
    slope: Convolution,
    /// For each φ[m]: itself, `(k·φ[m])′`, and its derivative at the centre. An even window, which
    /// is the mean of two, has each twice.
    terms: Vec<(Convolution, Convolution, f64)>,
}

impl Jitter {
    /// The correction, if a few probes find `x` near enough to even. Its convolutions are of
    /// `taps_degree`, which must be at least twice the window's.
    pub(super) fn new(window: Window, x: &[f64], taps_degree: usize) -> Option<Self> {
        let (Window { points, degree, derivative }, reach) = (window, window.reach());
        let step = (x[x.len() - 1] - x[0]) / (x.len() - 1) as f64;
        let probes = (0..=8).map(|probe| probe * (x.len() - points) / 8);
        let offsets = probes.flat_map(|first| {
            [1, reach, points - 1]
                .map(|index| offset(x[first], x[first + index], index as f64, step))
        });
        let probed = offsets.fold(0.0, |most: f64, offset| most.max(offset.abs()));
        if !step.is_normal() || probed > MOST_JITTER {
            return None;
        }
        let [slopes, own, higher] = [1, derivative, derivative + 1]
            .map(|derivative| OrthonormalTable::new(Window { derivative, ..window }));
        let whole = |order| Vec::from_iter((0..=degree).map(|m| slopes.whole(m, order, points)));
        let (values, slopes) = (whole(0), whole(1));
        let sides = 2 - points % 2;
        let (mut slope, mut terms, mut gain) = (vec![0.0; 2 * reach + 1], Vec::new(), 0.0);
        for side in 0..sides {
            let at_centre = |table: &OrthonormalTable, m, order| {
                table.whole(m, order, points)[reach - side] / sides as f64
            };
            let weights = Vec::from_iter((0..=degree).map(|m| at_centre(&own, m, derivative)));
            let combined = |rows: &[Vec<f64>]| {
                Vec::from_iter((0..points).map(|i| {
                    rows.iter().zip(&weights).map(|(row, weight)| row[i] * weight).sum::<f64>()
                }))
            };
            let (k, k_slope) = (combined(&values), combined(&slopes));
            let convolution = |tap: &dyn Fn(usize) -> f64| {
                let mut taps = vec![0.0; 2 * reach + 1];
                (0..points).for_each(|i| taps[side + i] = tap(i));
                Convolution::new(taps, taps_degree)
            };
            terms.extend((0..=degree).map(|m| {
                let product = |i: usize| k_slope[i] * values[m][i] + k[i] * slopes[m][i];
                (
                    convolution(&|i| values[m][i]),
                    convolution(&product),
                    at_centre(&higher, m, derivative + 1),
                )
            }));
            slope[side..].iter_mut().zip(&k_slope).for_each(|(sum, tap)| *sum += tap);
            gain += (points as f64 * k.iter().map(|tap| tap * tap).sum::<f64>()).sqrt();
        }
        let steepness = slopes.iter().flatten().map(|slope| slope * slope).sum::<f64>();
        let limit = (TOLERANCE / (10.0 * steepness * gain)).sqrt().min(MOST_JITTER);
        let slope = Convolution::new(slope, taps_degree);
        (probed <= limit).then_some(Self { step, limit, reach, slope, terms })
    }

    /// Corrects the `sums` that the even filter made of `input`, the samples at `x` and then zeros.
    /// Those near too large a δ become NaN.
    pub(super) fn correct(
        &self,
        x: &[f64],
        input: &[f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        scratch.resize(2 * input.len() + 2 * sums.len(), 0.0);
        let (offsets, rest) = scratch.split_at_mut(input.len());
        let (products, rest) = rest.split_at_mut(input.len());
        let (first, second) = rest.split_at_mut(sums.len());
        vectorised!(_simd => {
            for (index, (out, &at)) in offsets.iter_mut().zip(x).enumerate() {
                let offset = offset(x[0], at, f64::from(index as i32), self.step);
                *out = offset.abs().if_less(self.limit, offset, f64::NAN);
            }
            offsets[x.len()..].fill(0.0);
            for ((out, offset), y) in products.iter_mut().zip(&*offsets).zip(input) {
                *out = offset * y;
            }
            self.slope.apply(products, first);
            sums.iter_mut().zip(&*first).for_each(|(sum, change)| *sum += change);
            for (projection, response, at_centre) in &self.terms {
                projection.apply(input, first);
                response.apply(offsets, second);
                let parts = first.iter().zip(&*second).zip(&offsets[self.reach..]);
                for (sum, ((projection, response), offset)) in sums.iter_mut().zip(parts) {
                    *sum += projection * (at_centre * offset - response);
                }
            }
        });
    }
}

/// δ, for the sample `at` x that has this `index` counting from the `first`.
#[inline(always)]
fn offset(first: f64, at: f64, index: f64, step: f64) -> f64 {
    let distance = Double::sum(at, -first);
    ((-index).mul_add(step, distance.high) + distance.low) / step
}

//! The second tier: power sums to between 144 and 920 bits, still in SIMD.
//!
//! Numbers are fixed-point. Limb i is a double that is a multiple of `g[i] = 2^(-B·(i + 1))`, with
//! B = 48 or 46, and is at most half of `g[i - 1]`. A product is gathered in columns that start at
//! `1.5·2^52·g[i]`, so that an FMA rounds to the column's grid and a second one recovers the rest
//! for the next column. Only the last column rounds, by less than `L·g[L - 1]` for L limbs. A
//! column's bits are an integer count of its grid, so the sums over rows are exact integers.
//!
//! The frame is known from the first reading. Because fixed point loses a bit for each power of a
//! radius of 1/2, u is first stretched to fill [-1, 1].

use dashu_int::{IBig, UBig};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::extent::load_rows;
use super::frame::{Frame, Framing, Point};
use super::{Moments, PowerSums};
use crate::data::{Block, Weighting};
use crate::numeric::simd::vectorised;
use crate::numeric::{Big, Double, Lanes, Real, Scaled, Vector, power_of_two};

/// The widths on offer, each about twice the work of the one before or more.
pub(crate) const LIMB_COUNTS: [usize; 5] = [3, 4, 6, 10, 20];

/// Sums of the stretched u, as exact totals of fixed-point terms.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WideSums {
    frame: Frame,
    limbs: usize,
    moments: Moments<Big>,
}

impl WideSums {
    pub(crate) fn new(frame: Frame, degree: usize, limbs: usize) -> Self {
        Self { frame, limbs, moments: Moments::filled(degree, Big::default()) }
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.moments.degree(), self.limbs]
    }

    /// The bits that `limbs` limbs hold.
    pub(crate) fn bits(limbs: usize) -> usize {
        limbs * limb_bits(limbs)
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        0.1 * ((self.moments.degree() + 2) * self.limbs * self.limbs) as f64
    }

    pub(super) fn update(&mut self, block: &Block) {
        let sums = match self.limbs {
            3 => self.block_sums::<3>(block),
            4 => self.block_sums::<4>(block),
            6 => self.block_sums::<6>(block),
            10 => self.block_sums::<10>(block),
            _ => self.block_sums::<20>(block),
        };
        self.moments.add(&sums);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.moments.add(&other.moments);
    }

    pub(super) fn is_valid(&self) -> bool {
        LIMB_COUNTS.contains(&self.limbs)
            && self.frame.is_valid()
            && super::has_valid_degree(&self.moments)
    }

    /// The sums of u itself over `rows` rows.
    pub(crate) fn finish(&self, rows: u64) -> PowerSums<Big, Scaled> {
        let bits = Self::bits(self.limbs);
        let shrink = Big::quotient(
            &IBig::from(256),
            &UBig::from((256.0 * self.stretch()) as u32),
            bits + 64,
        );
        let factors: Vec<Big> =
            std::iter::successors(Some(shrink.constant(1.0)), |factor| Some(factor.times(&shrink)))
                .take(self.moments.powers.len())
                .collect();
        let mut frame = self.frame;
        if frame.x.radius > 0.0 {
            frame.x.radius = super::frame::ROUND_UP / self.stretch();
        }
        // Each factor of a term brings its own error and that of a product, at most 2L + 4 grid
        // steps. The 16 covers radii of y between 1/2 and 2.
        let steps = 16 * (self.moments.powers.len() + 4) * (2 * self.limbs + 4);
        let error = Scaled::new(steps as f64 * rows as f64, -(bits as i32));
        PowerSums {
            frame,
            moments: self.moments.map(|power, sum| sum.times(&factors[power])),
            error,
        }
    }

    /// The largest multiple of 1/256 that keeps u within [-1, 1].
    fn stretch(&self) -> f64 {
        (256.0 / self.frame.x.radius.max(0.5)).floor() / 256.0
    }

    #[inline(never)]
    fn block_sums<const L: usize>(&self, block: &Block) -> Moments<Big> {
        let counts = vectorised!(simd => self.kernel::<_, L>(simd, block));
        let total = |columns: &[i128; L]| {
            let whole =
                columns.iter().fold(IBig::ZERO, |sum, &column| (sum << limb_bits(L)) + column);
            Big::new(whole, -(Self::bits(L) as i32))
        };
        let mut moments = self.moments.clone();
        moments.iter_mut().zip(&counts).for_each(|(sum, columns)| *sum = total(columns));
        moments
    }

    /// The columns of each sum, in the order of [`Moments::iter`], as counts of their grids.
    #[inline(always)]
    fn kernel<S: Simd, const L: usize>(&self, simd: S, block: &Block) -> Vec<[i128; L]> {
        let zero = Vector::splat(simd, 0.0);
        let degree = self.moments.degree();
        let framing = Framing::new(zero, &self.frame, block.weighting);
        let stretch = Uncarried::<_, L>::new(zero).plus(zero.filled(self.stretch())).carried();
        let mut totals = vec![[S::u64s::splat(simd, 0); L]; 3 * degree + 3];
        let (powers, rest) = totals.split_at_mut(2 * degree + 1);
        let (cross, squares) = rest.split_at_mut(degree + 1);
        let vectors = block.x.len().div_ceil(Vector::<S>::LEN);
        for index in 0..vectors {
            let row = load_rows(
                simd,
                block,
                index * Vector::<S>::LEN,
                block.weighting != Weighting::Equal,
            );
            let point = framing.point(row, block.weighting, true);
            let u = Uncarried::new(zero).plus(point.u.high).plus(point.u.low).carried();
            let u = Uncarried::product(&u, &stretch).carried();
            let v = Uncarried::new(zero).plus(point.v).carried();
            let square = Uncarried::product(&u, &u).carried();
            let mut even = weight_of(&point, block.weighting).tallied(&mut powers[0]);
            let mut weighted_v = Uncarried::product(&even, &v).tallied(&mut cross[0]);
            Uncarried::product(&weighted_v, &v).tallied(&mut squares[0]);
            // Three chains that do not wait for each other.
            let mut odd = Uncarried::product(&even, &u);
            for k in 1..=degree {
                odd = Uncarried::product(&odd.tallied(&mut powers[2 * k - 1]), &square);
                even = Uncarried::product(&even, &square).tallied(&mut powers[2 * k]);
                weighted_v = Uncarried::product(&weighted_v, &u).tallied(&mut cross[k]);
            }
        }
        // A column is below 2^51 counts and a lane has at most 2^12 rows, so nothing wraps for good.
        let count = |column: usize, lanes: &S::u64s| {
            let offsets = offset(L, column).to_bits().wrapping_mul(vectors as u64);
            lanes.as_slice().iter().map(|bits| i128::from(bits.wrapping_sub(offsets) as i64)).sum()
        };
        totals.iter().map(|sum| std::array::from_fn(|column| count(column, &sum[column]))).collect()
    }
}

/// Bits in a limb: as many as leave a column room for all the partial products.
const fn limb_bits(limbs: usize) -> usize {
    if limbs <= 6 { 48 } else { 46 }
}

#[inline(always)]
fn offset(limbs: usize, column: usize) -> f64 {
    1.5 * power_of_two(52 - (limb_bits(limbs) * (column + 1)) as i32)
}

#[inline(always)]
fn weight_of<V: Lanes, const L: usize>(point: &Point<V>, weighting: Weighting) -> Uncarried<V, L> {
    let (zero, one) = (point.v.filled(0.0), point.v.filled(1.0));
    let mut root = Uncarried::new(zero);
    if weighting == Weighting::Sigma {
        // Long division: the remainder of a rounded quotient is exact.
        let (sigma, mut remainder) =
            (point.weight.larger(one), zero.if_less(point.weight, one, zero));
        for _ in 0..L {
            let quotient = remainder / sigma;
            remainder = (-quotient).fma(sigma, remainder);
            root = root.plus(quotient);
        }
    } else {
        root = root.plus(point.weight);
    }
    if weighting.power() == 1 {
        return root;
    }
    let root = root.carried();
    Uncarried::product(&root, &root)
}

/// A fixed-point number whose carries are pending, each column on top of its offset.
struct Uncarried<V, const L: usize>([V; L]);

impl<V: Lanes, const L: usize> Uncarried<V, L> {
    #[inline(always)]
    fn new(like: V) -> Self {
        let mut columns = [like; L];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = like.filled(offset(L, index));
        }
        Self(columns)
    }

    #[inline(always)]
    fn plus(mut self, mut value: V) -> Self {
        for column in &mut self.0 {
            Double { high: *column, low: value } = Double::ordered_sum(*column, value);
        }
        self
    }

    #[inline(always)]
    fn product(a: &[V; L], b: &[V; L]) -> Self {
        let Self(mut columns) = Self::new(a[0]);
        for column in 0..L {
            for i in 0..column + 1 {
                let next = a[i].fma(b[column - i], columns[column]);
                if column + 1 < L {
                    columns[column + 1] =
                        columns[column + 1] + a[i].fma(b[column - i], columns[column] - next);
                }
                columns[column] = next;
            }
        }
        Self(columns)
    }

    /// The limbs.
    #[inline(always)]
    fn carried(self) -> [V; L] {
        let Self(mut limbs) = self;
        for column in (1..L).rev() {
            let value = limbs[column] - limbs[0].filled(offset(L, column));
            Double { high: limbs[column - 1], low: limbs[column] } =
                Double::ordered_sum(limbs[column - 1], value);
        }
        limbs[0] = limbs[0] - limbs[0].filled(offset(L, 0));
        limbs
    }
}

impl<S: Simd, const L: usize> Uncarried<Vector<S>, L> {
    /// Adds this number to `total` and returns its limbs.
    #[inline(always)]
    fn tallied(self, total: &mut [S::u64s; L]) -> [Vector<S>; L] {
        for (total, column) in total.iter_mut().zip(&self.0) {
            *total += column.0.to_bits();
        }
        self.carried()
    }
}

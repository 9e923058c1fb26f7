//! Power sums: all that a polynomial fit needs to know of its data.
//!
//! A fit of degree d depends on the rows only through `Σw·u^k` for k ≤ 2d, `Σw·v·u^k` for k ≤ d
//! and `Σw·v²`, where u, v and w are x, y and the weight in a [`Frame`]. They come in three tiers,
//! each with a bound on its error: [`kernel`] (double-double), [`wide`] (3 to 20 limbs) and
//! [`exact`]. At high degrees [`chebyshev`] terms take the place of the powers in the first.
//! A [`Pass`] gathers one kind of sum from rows that arrive in any order and pieces.

mod chebyshev;
mod exact;
mod extent;
pub(crate) mod frame;
pub(crate) mod kernel;
mod levels;
mod merge;
mod pass;
mod residuals;
mod sample;
mod scores;
mod survey;
mod wide;

pub(crate) use chebyshev::ChebyshevSums;
pub(crate) use exact::ExactSums;
pub(crate) use extent::{Extent, Ranges, largest, span};
pub(crate) use frame::Frame;
pub(crate) use levels::{Level, Levels};
pub use pass::Pass;
pub(crate) use pass::Task;
pub(crate) use residuals::{Curve, ResidualSums};
pub(crate) use sample::{Kept, Sample, Sampler};
pub(crate) use scores::{LEAST_SLACK, Misses, Orthonormal, Scores};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
pub(crate) use survey::Survey;
pub(crate) use wide::{LIMB_COUNTS, WideSums};

use crate::numeric::{Real, Terms, filled};

/// Rows in a block: few enough that the kernel finds them in cache after their scan.
const BLOCK_ROWS: usize = 8192;

/// The sums for one degree, in the number type `T`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments<T> {
    /// `Σw·u^k` for k ≤ 2d.
    pub(crate) powers: SmallVec<T, 7>,
    /// `Σw·v·u^k` for k ≤ d.
    pub(crate) cross: Terms<T>,
    /// `Σw·v²`.
    pub(crate) squares: T,
}

/// Sums with the frame that they are in, and their accuracy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PowerSums<T, Size> {
    pub(crate) frame: Frame,
    pub(crate) moments: Moments<T>,
    /// The sum of `w·v^j·u^k` errs by at most `error · frame.y.radius^j · frame.x.radius^k`.
    pub(crate) error: Size,
}

impl<T> Moments<T> {
    #[inline(always)]
    pub(crate) fn filled(degree: usize, value: T) -> Self
    where
        T: Clone,
    {
        Self {
            powers: filled(&value, 2 * degree + 1),
            cross: filled(&value, degree + 1),
            squares: value,
        }
    }

    pub(crate) fn degree(&self) -> usize {
        self.cross.len() - 1
    }

    pub(crate) fn has_degree(&self, degree: usize) -> bool {
        self.cross.len() == degree + 1 && self.powers.len() == 2 * degree + 1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.powers.iter().chain(&self.cross).chain([&self.squares])
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.powers.iter_mut().chain(&mut self.cross).chain([&mut self.squares])
    }

    /// Converts each sum, given the power of u that it holds.
    pub(crate) fn map<U>(&self, convert: impl Fn(usize, &T) -> U) -> Moments<U> {
        let each = |(power, sum)| convert(power, sum);
        Moments {
            powers: self.powers.iter().enumerate().map(each).collect(),
            cross: self.cross.iter().enumerate().map(each).collect(),
            squares: convert(0, &self.squares),
        }
    }
}

impl<T: Real> Moments<T> {
    /// Adds the sums of other rows in the same frame.
    pub(crate) fn add(&mut self, other: &Self) {
        for (sum, other) in self.iter_mut().zip(other.iter()) {
            *sum = sum.plus(other);
        }
    }
}

/// Whether stored sums have the shape of some degree within the limit.
fn has_valid_degree<T>(moments: &Moments<T>) -> bool {
    (1..=crate::MAX_DEGREE + 1).contains(&moments.cross.len())
        && moments.has_degree(moments.degree())
}

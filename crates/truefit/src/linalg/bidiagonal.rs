//! Reducing a matrix to a bidiagonal one with the same singular values, by reflections.
//!
//! Each step reflects a column and then a row onto their first entries. Memory sets the pace, so a
//! step reads the matrix once: while a column is in the cache it gets the last step's reflections,
//! and joins the products that both of this step's need. faer's reduction reads it twice a step.

use faer::MatRef;
use fearless_simd::Simd;

use crate::error::Result;
use crate::numeric::double_matrix::{Line, WIDTH, vector_starts};
use crate::numeric::simd::vectorised;
use crate::numeric::threads;
use crate::numeric::{Lanes, Vector, power_of_two};

/// The columns that share each load of the reflections.
const GROUP: usize = 4;

/// Each diagonal entry and the entry beside it, up to sign, for a matrix that is not wide and whose
/// largest entry is near 1.
pub(super) fn reduce(matrix: MatRef<f64>) -> Result<Vec<[f64; 2]>> {
    let (rows, columns) = matrix.shape();
    let height = rows.div_ceil(WIDTH);
    let mut lines = vec![Line::default(); height * (columns + GROUP)];
    for (lines, column) in lines.chunks_mut(height).zip(matrix.col_iter()) {
        for (entry, &value) in entries(lines).zip(column.iter()) {
            *entry = value;
        }
    }
    let mut reduction = Reduction {
        lines,
        height,
        columns,
        left: vec![Line::default(); height],
        last_left: vec![Line::default(); height],
        along_right: vec![Line::default(); height],
        along_row: vec![Line::default(); height],
        along_left: vec![0.0; columns + GROUP],
        right: vec![0.0; columns + GROUP],
    };
    let step = |step: usize| {
        if step % 64 == 63 {
            threads::checkpoint()?;
        }
        Ok(vectorised!(simd => reduction.step(simd, step)))
    };
    (0..columns).map(step).collect()
}

/// Between steps the matrix is `A − left·along_leftᵀ − along_right·rightᵀ`.
struct Reduction {
    /// A, column after column, and then columns of zeros.
    lines: Vec<Line>,
    height: usize,
    columns: usize,
    /// A reflection is `I − u·uᵀ`, where u is `left` or `right`.
    left: Vec<Line>,
    right: Vec<f64>,
    along_left: Vec<f64>,
    along_right: Vec<Line>,
    last_left: Vec<Line>,
    /// A times the row that is about to be reflected.
    along_row: Vec<Line>,
}

impl Reduction {
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, step: usize) -> [f64; 2] {
        let (top, lane, next) = (step / WIDTH, step % WIDTH, step + 1);
        std::mem::swap(&mut self.left, &mut self.last_left);
        let column = &self.lines[step * self.height..][..self.height];
        for (line, own) in (top..).zip(&column[top..]) {
            for lane in 0..WIDTH {
                self.left[line].0[lane] = own.0[lane]
                    - self.last_left[line].0[lane] * self.along_left[step]
                    - self.along_right[line].0[lane] * self.right[step];
            }
        }
        self.left[top].0[..lane].fill(0.0);
        let diagonal = entries(&mut self.left[top..]).fold(0.0, |sum, entry| sum + *entry * *entry);
        let (shift, scale) = reflection(self.left[top].0[lane], diagonal);
        self.left[top].0[lane] += shift;
        entries(&mut self.left[top..]).for_each(|entry| *entry *= scale);

        self.along_row[top..].fill(Line::default());
        for first in (next..self.columns).step_by(GROUP) {
            self.visit(simd, step, first);
        }

        let (right, along_left) = (&mut self.right[next..], &self.along_left[next..]);
        let (mut beside, mut overlap) = (0.0, 0.0);
        for (entry, along) in right.iter().zip(along_left) {
            beside += entry * entry;
            overlap += entry * along;
        }
        let (shift, scale) = reflection(right[0], beside);
        overlap += shift * along_left[0];
        right[0] += shift;
        right.iter_mut().for_each(|entry| *entry *= scale);
        let column = &self.lines[next * self.height..][..self.height];
        for (line, own) in (top..).zip(&column[top..]) {
            for lane in 0..WIDTH {
                let product = self.along_row[line].0[lane] + shift * own.0[lane];
                self.along_right[line].0[lane] =
                    (product - overlap * self.left[line].0[lane]) * scale;
            }
        }
        self.along_right[top].0[..=lane].fill(0.0);
        [diagonal.sqrt(), beside.sqrt()]
    }

    /// Updates the columns from `first` on, finds their entries of `along_left`, leaves in `right`
    /// their entries of the step's row, and adds their share to `along_row`.
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, step: usize, first: usize) {
        let (top, zero) = (step / WIDTH, Vector::splat(simd, 0.0));
        let length = self.height - top;
        let mut rest = self.lines[first * self.height..].chunks_exact_mut(self.height);
        let columns: [_; GROUP] = std::array::from_fn(
            #[inline(always)]
            |_| &mut rest.next().expect("zeros fill the last group")[top..][..length],
        );
        let along_left = &mut self.along_left[first..][..GROUP];
        let right = &mut self.right[first..][..GROUP];
        let left = &self.left[top..][..length];
        let last_left = &self.last_left[top..][..length];
        let along_right = &self.along_right[top..][..length];
        let along_row = &mut self.along_row[top..][..length];

        let [mut by_left, mut by_right, mut products] = [[zero; GROUP]; 3];
        for k in 0..GROUP {
            (by_left[k], by_right[k]) = (zero.filled(-along_left[k]), zero.filled(-right[k]));
        }
        for line in 0..length {
            for lane in vector_starts(simd) {
                let left = Vector::load(simd, &left[line].0[lane..]);
                let last_left = Vector::load(simd, &last_left[line].0[lane..]);
                let along_right = Vector::load(simd, &along_right[line].0[lane..]);
                for k in 0..GROUP {
                    let values = &mut columns[k][line].0[lane..];
                    let updated = last_left.fma(by_left[k], Vector::load(simd, values));
                    let updated = along_right.fma(by_right[k], updated);
                    updated.store(values);
                    products[k] = updated.fma(left, products[k]);
                }
            }
        }
        for k in 0..GROUP {
            along_left[k] = products[k].sum();
            right[k] = columns[k][0].0[step % WIDTH] - left[0].0[step % WIDTH] * along_left[k];
            by_right[k] = zero.filled(right[k]);
        }
        for line in 0..length {
            for lane in vector_starts(simd) {
                let mut sum = Vector::load(simd, &along_row[line].0[lane..]);
                for k in 0..GROUP {
                    sum = Vector::load(simd, &columns[k][line].0[lane..]).fma(by_right[k], sum);
                }
                sum.store(&mut along_row[line].0[lane..]);
            }
        }
    }
}

/// What to add to the `first` entry of a vector of this squared length, and then to multiply the
/// vector by, to get its reflection's u. A vector that is far below rounding is not reflected.
#[inline(always)]
fn reflection(first: f64, square: f64) -> (f64, f64) {
    if square < power_of_two(-900) {
        return (0.0, 0.0);
    }
    let shift = square.sqrt().copysign(first);
    (shift, 1.0 / (shift * (shift + first)).sqrt())
}

#[inline(always)]
fn entries(lines: &mut [Line]) -> impl Iterator<Item = &mut f64> {
    lines.iter_mut().flat_map(|line| &mut line.0)
}

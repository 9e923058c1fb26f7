//! A least-squares polynomial over a moving window of points (Savitzky and Golay).
//!
//! This file checks the call and shares out the work. Each piece of a series is first filtered as
//! if it were evenly spaced and complete. Wherever it is not, that leaves NaN, and those samples
//! are then fitted on their own x.

use super::Window;
use super::even::EvenFilter;
use super::order::{all_neighbours, check_no_infinity, sorted_rows};
use super::uneven::Repair;
use crate::MAX_DEGREE;
use crate::error::{Error, Result};
use crate::numeric::simd::vectorised;
use crate::numeric::threads;

const MAX_WINDOW: usize = 2_000_000;
/// Samples in a task: long enough that two threads seldom fault in the same huge page of the output.
const TASK: usize = 1 << 18;

/// Smooths evenly spaced `y` by a polynomial of `degree` over a moving `window` of points.
///
/// [`Smoother`] has the conventions, and takes an x, a derivative or many series.
///
/// ```
/// let smoothed = truefit::smooth(&[0.0, 0.0, 3.0, 0.0, 0.0], 3, 0)?;
/// assert!(smoothed.iter().all(|mean| (mean - 1.0).abs() < 1e-15));
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As [`Smoother::smooth`].
pub fn smooth(y: &[f64], window: usize, degree: usize) -> Result<Vec<f64>> {
    Smoother::window(window).degree(degree).smooth(y)
}

/// A Savitzky–Golay smoother, right to 1e-12 of the signal's largest magnitude.
///
/// Each result is the value, at the sample's x, of the polynomial fitted to the window centred on
/// it, or near an end to the first or last full window. An even window has no centre, so the two
/// nearest are averaged. A sample whose x or y is NaN stays NaN, and windows reach past it.
///
/// ```
/// let x = [0.0, 1.0, 2.0, 3.0, 7.0, 8.0, 9.0];
/// let slope = truefit::Smoother::window(5).x(&x).derivative(1).smooth(&x.map(|x| 3.0 * x))?;
/// assert_eq!(slope, [3.0; 7]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Smoother<'a> {
    window: Window,
    x: Option<&'a [f64]>,
}

impl<'a> Smoother<'a> {
    /// A smoother of degree 2 over this many `points`, at most 2,000,000.
    pub fn window(points: usize) -> Self {
        Self { window: Window { points, degree: 2, derivative: 0 }, x: None }
    }

    /// Sets the degree, which must be below the window and at most 100.
    pub fn degree(mut self, degree: usize) -> Self {
        self.window.degree = degree;
        self
    }

    /// Gives the derivative of this `order`, at most the degree, in the units of x.
    pub fn derivative(mut self, order: usize) -> Self {
        self.window.derivative = order;
        self
    }

    /// Places the samples at `x`, in any order and spacing, instead of at 0, 1, 2 and so on.
    pub fn x(mut self, x: &'a [f64]) -> Self {
        self.x = Some(x);
        self
    }

    /// The smoothed `y`, in the order of the input.
    ///
    /// # Errors
    /// If a setting is out of range, the lengths differ, a value is infinite, there are fewer usable
    /// rows than the window, repeated x leave a derivative undetermined, or a result overflows.
    pub fn smooth(&self, y: &[f64]) -> Result<Vec<f64>> {
        let mut out = vec![0.0; y.len()];
        self.smooth_into(y, &mut out).map(|()| out)
    }

    /// Writes the smoothed `y` to `out`.
    ///
    /// # Errors
    /// As [`Smoother::smooth`].
    pub fn smooth_into(&self, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.smooth_axis_into(y, [1, y.len(), 1], out)
    }

    /// Smooths a row-major array of `shape` `[outer, length, inner]` along its middle axis.
    ///
    /// Among several series, one with fewer usable samples than the window becomes NaN.
    ///
    /// # Errors
    /// As [`Smoother::smooth`]. The row of an infinite y is its index in the slice.
    pub fn smooth_axis_into(&self, y: &[f64], shape: [usize; 3], out: &mut [f64]) -> Result<()> {
        self.check_settings()?;
        let [outer, length, inner] = shape;
        Error::check_length("y", outer.saturating_mul(length).saturating_mul(inner), y.len())?;
        Error::check_length("the output", y.len(), out.len())?;
        if let Some(x) = self.x {
            Error::check_length("x", length, x.len())?;
        }
        let usable = |&row: &usize| {
            !self.x.is_some_and(|x| x[row].is_nan()) && (y.len() != length || !y[row].is_nan())
        };
        let needed = self.window.points;
        let found = (0..length).filter(usable).take(needed).count();
        if found < needed {
            return Err(Error::TooFewRows { task: "this window", needed, found });
        }
        if y.is_empty() {
            return Ok(());
        }
        let outcome = match self.x {
            Some(x) if !is_monotone(x) => self.sorting(x, y, shape, out),
            x => Smoothing::new(self.window, x, length).run(y, inner, out),
        };
        match outcome {
            // Only here is the place of a sample in the caller's array known.
            Err(Error::Infinite { name: "y", .. }) => check_no_infinity("y", y),
            outcome => outcome,
        }
    }

    fn check_settings(&self) -> Result<()> {
        let Window { points, degree, derivative } = self.window;
        Error::check_limit("the window", MAX_WINDOW, points)?;
        Error::check_limit("the degree of a smoother", MAX_DEGREE, degree)?;
        if points <= degree {
            let reason = format!("must be more than the degree ({degree}), not {points}");
            return Err(Error::invalid("window", reason));
        }
        if derivative > degree {
            let reason = format!(
                "{derivative} of a polynomial of degree {degree} is always 0; raise the degree"
            );
            return Err(Error::invalid("derivative", reason));
        }
        Ok(())
    }

    /// Smooths a copy in order of x, and puts the results back.
    fn sorting(
        &self,
        x: &[f64],
        y: &[f64],
        [outer, length, inner]: [usize; 3],
        out: &mut [f64],
    ) -> Result<()> {
        check_no_infinity("x", x)?;
        let rows = sorted_rows(x, |_| true);
        let sorted_x: Vec<f64> = rows.iter().map(|&row| x[row]).collect();
        let places = || {
            let starts = (0..outer)
                .flat_map(|slab| rows.iter().map(move |row| (slab * length + row) * inner));
            starts.flat_map(|start| start..start + inner)
        };
        let mut sorted_y = Vec::with_capacity(y.len());
        places().for_each(|place| sorted_y.push(y[place]));
        let mut smoothed = vec![0.0; sorted_y.len()];
        Smoothing::new(self.window, Some(&sorted_x), rows.len()).run(
            &sorted_y,
            inner,
            &mut smoothed,
        )?;
        out.fill(f64::NAN);
        places().enumerate().for_each(|(entry, place)| out[place] = smoothed[entry]);
        Ok(())
    }
}

/// Whether `x` is finite and never turns back. Either direction serves: the smoother is symmetric.
fn is_monotone(x: &[f64]) -> bool {
    let (first, last) = (x[0], x[x.len() - 1]);
    let sign = if first <= last { 1.0 } else { -1.0 };
    first.is_finite()
        && last.is_finite()
        && vectorised!(_simd => all_neighbours(x, |a, b| sign * a <= sign * b))
}

/// What all the series of a call share.
struct Smoothing<'a> {
    window: Window,
    x: Option<&'a [f64]>,
    length: usize,
    filter: Option<EvenFilter>,
}

/// A thread's buffers.
#[derive(Default)]
struct Workspace {
    tiles: [Vec<f64>; 2],
    repair: Repair,
}

impl<'a> Smoothing<'a> {
    fn new(window: Window, x: Option<&'a [f64]>, length: usize) -> Self {
        Self { window, x, length, filter: EvenFilter::new(window, x) }
    }

    fn run(&self, y: &[f64], inner: usize, out: &mut [f64]) -> Result<()> {
        let length = self.length;
        let cost = if self.filter.is_some() { 2.0 } else { 20.0 };
        let threads = threads::worthwhile(cost * y.len() as f64);
        let task = (y.len() / (4 * threads)).clamp(1 << 12, TASK);
        if inner > 1 {
            return self.run_strided(threads, task, y, inner, out);
        }
        if length <= task {
            let group = task / length * length;
            let tasks = y.chunks(group).zip(out.chunks_mut(group));
            let step = |space: &mut Workspace, (y, out)| self.whole_series(space, y, out);
            return threads::fold(threads, tasks, Workspace::default, step).map(drop);
        }
        let task = task.max(4 * self.window.points);
        let tasks = y.chunks(length).zip(out.chunks_mut(length)).flat_map(|(y, out)| {
            out.chunks_mut(task).enumerate().map(move |(index, out)| (y, index * task, out))
        });
        let step = |space: &mut Workspace, (y, start, out)| self.part(space, y, start, out);
        threads::fold(threads, tasks, Workspace::default, step).map(drop)
    }

    /// Gathers a few series at a time, smooths them, and at last turns the results back.
    fn run_strided(
        &self,
        threads: usize,
        task: usize,
        y: &[f64],
        inner: usize,
        out: &mut [f64],
    ) -> Result<()> {
        let length = self.length;
        let slab = length * inner;
        let mut smoothed = vec![0.0; y.len()];
        let columns = (task.min(1 << 15) / length).max(8.min(y.len() / length / threads)).max(1);
        let tasks = y.chunks(slab).zip(smoothed.chunks_mut(slab)).flat_map(|(y, smoothed)| {
            let groups = smoothed.chunks_mut(columns * length).enumerate();
            groups.map(move |(index, smoothed)| (&y[index * columns..], smoothed))
        });
        let start = || (Workspace::default(), Vec::new());
        threads::fold(threads, tasks, start, |(space, gathered), (y, smoothed)| {
            gathered.resize(smoothed.len(), 0.0);
            transpose(y, inner, gathered, length);
            self.whole_series(space, gathered, smoothed)
        })?;
        let rows = (task / inner).max(8).min(length);
        let tasks = smoothed.chunks(slab).zip(out.chunks_mut(slab)).flat_map(|(smoothed, out)| {
            let groups = out.chunks_mut(rows * inner).enumerate();
            groups.map(move |(index, out)| (&smoothed[index * rows..], out))
        });
        threads::for_each(threads, tasks, |(smoothed, out)| {
            transpose(smoothed, length, out, inner);
            Ok(())
        })
    }

    fn whole_series(&self, space: &mut Workspace, y: &[f64], out: &mut [f64]) -> Result<()> {
        let mut series = y.chunks(self.length).zip(out.chunks_mut(self.length));
        series.try_for_each(|(y, out)| self.part(space, y, 0, out))
    }

    /// Writes the results for the rows of the series `y` from `start` on.
    fn part(&self, space: &mut Workspace, y: &[f64], start: usize, out: &mut [f64]) -> Result<()> {
        match &self.filter {
            Some(filter) if filter.apply(&mut space.tiles, self.x, y, start, out) => return Ok(()),
            Some(_) => {}
            None => out.fill(f64::NAN),
        }
        let piece = (16 * self.window.points).max(1 << 13);
        for (index, out) in out.chunks_mut(piece).enumerate() {
            if index > 0 {
                threads::checkpoint()?;
            }
            let rows = start + index * piece..start + index * piece + out.len();
            space.repair.run(self.window, self.x, y, rows, out)?;
        }
        Ok(())
    }
}

/// Sets `to[row * width + column]` to `from[column * stride + row]`, in strips that stay in cache.
fn transpose(from: &[f64], stride: usize, to: &mut [f64], width: usize) {
    const STRIP: usize = 16;
    for first in (0..width).step_by(STRIP) {
        for (row, to) in to.chunks_exact_mut(width).enumerate() {
            for (column, to) in (first..).zip(&mut to[first..width.min(first + STRIP)]) {
                *to = from[column * stride + row];
            }
        }
    }
}

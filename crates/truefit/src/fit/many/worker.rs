//! One thread's fits: a batch in lanes, then alone each series that the lanes left in doubt.

use super::Status;
use super::batch::{Batch, Record, WIDTH};
use super::job::Job;
use super::lanes::{BatchFitter, batch_fitter};
use super::table::{Exceptions, Figures, Goal, Part};
use crate::certify::Projection;
use crate::curve::Centred;
use crate::data::{Column, Columns, Weighting};
use crate::error::Result;
use crate::fit::{Fit, Fitter, polyfit};
use crate::numeric::buffers::zeroed;
use crate::numeric::simd::prefetch;
use crate::numeric::times_power_of_two;

pub(super) struct Worker<'j> {
    fitter: Fitter<'j>,
    figures: Figures,
    weighting: Weighting,
    fewest_rows: usize,
    lanes: Option<Box<dyn BatchFitter + 'j>>,
    record: Record,
    pub(super) exceptions: Exceptions,
}

/// Room for rows of [`WIDTH`] values, each of which fills one cache line.
#[derive(Default)]
pub(super) struct Panel(Vec<f64>);

impl Panel {
    /// `rows` rows, which hold what they did if there are no more than before.
    pub(super) fn rows(&mut self, rows: usize) -> &mut [[f64; WIDTH]] {
        if self.0.len() < (rows + 1) * WIDTH {
            self.0 = zeroed(0.0, (rows + 1) * WIDTH);
        }
        let skip = self.0.as_ptr().addr().wrapping_neg() / size_of::<f64>() % WIDTH;
        &mut self.0[skip..].as_chunks_mut().0[..rows]
    }
}

impl<'j> Worker<'j> {
    pub(super) fn new(job: &'j Job) -> Self {
        Self::sharing(job, None)
    }

    /// A worker for series that all have the x and weights of `projection`.
    pub(super) fn sharing(job: &'j Job, projection: Option<&'j Projection>) -> Self {
        let Job { figures, weighting, .. } = *job;
        Self {
            fitter: job.fitter(),
            figures,
            weighting,
            fewest_rows: job.fewest_rows(),
            lanes: batch_fitter(job, projection),
            record: Record {
                figures: vec![[0.0; WIDTH]; figures.count()],
                rows: [f64::NAN; WIDTH],
                doubts: [f64::NAN; WIDTH],
                adjusted: [0.0; WIDTH],
                curves: Default::default(),
            },
            exceptions: Exceptions::default(),
        }
    }

    /// Fits the first series of `batch`, one for each of these `places` in `part`.
    pub(super) fn fit_batch(
        &mut self,
        batch: Batch,
        places: &[usize],
        part: &mut Part,
    ) -> Result<()> {
        for figure in &part.figures {
            prefetch(figure, places[0] + WIDTH);
        }
        if let Some(lanes) = &self.lanes {
            lanes.fit(batch, &mut self.record);
        }
        let figures = part.figures.iter_mut().zip(&self.record.figures);
        if places.len() == WIDTH && places.array_windows().all(|&[a, b]| a + 1 == b) {
            figures.for_each(|(out, lanes)| out[places[0]..][..WIDTH].copy_from_slice(lanes));
        } else {
            for (out, lanes) in figures {
                for (&place, &value) in places.iter().zip(lanes) {
                    out[place] = value;
                }
            }
        }
        self.record.curves[places.len()..].fill(None);
        for (lane, &place) in places.iter().enumerate() {
            let (rows, curve) = (self.record.rows[lane], self.record.curves[lane].take());
            part.rows[place] = rows as u64;
            if rows == 0.0 {
                refuse(Status::NoRows, place, part);
            } else if rows < self.fewest_rows as f64 {
                refuse(Status::TooFewDistinct, place, part);
            } else if self.record.doubts[lane] != 0.0 {
                let columns = [batch.x, batch.y, batch.weights];
                let [x, y, weights]: [Vec<f64>; 3] =
                    columns.map(|rows| rows.iter().map(|row| row[lane]).collect());
                self.fit_alone([(&x).into(), (&y).into(), (&weights).into()], false, place, part)?;
            } else if let Some(curve) = curve {
                self.exceptions.curves.insert(part.series.start + place, curve);
            } else {
                self.exceptions.adjusted += self.record.adjusted[lane] as usize;
            }
        }
        Ok(())
    }

    /// Fits one series, on all threads if `threaded`. Without weights their column is not read.
    pub(super) fn fit_alone(
        &mut self,
        [x, y, weights]: [Column; 3],
        threaded: bool,
        place: usize,
        part: &mut Part,
    ) -> Result<()> {
        let weights = (self.weighting != Weighting::Equal).then_some(weights);
        let columns = Columns::new(x, y, weights, self.weighting)?;
        let degree = self.figures.terms - 1;
        let outcome = match self.figures.goal {
            Goal::Everything => (self.fitter.fit_columns(&columns, threaded))
                .map(|fit| self.record_fit(&fit, place, part)),
            Goal::Plain => polyfit(x, y, degree, weights).map(|fit| {
                for (out, &value) in part.figures.iter_mut().zip(fit.coefficients()) {
                    out[place] = value;
                }
                part.rows[place] = x.len() as u64 - fit.skipped();
                self.exceptions.adjusted += usize::from(fit.is_adjusted());
            }),
        };
        if let Err(error) = outcome {
            refuse(Status::of(error)?, place, part);
            part.rows[place] = count_rows(&columns);
        }
        Ok(())
    }

    fn record_fit(&mut self, fit: &Fit, place: usize, part: &mut Part) {
        let figures = self.figures;
        let mut put = |figure: usize, value: f64| part.figures[figure][place] = value;
        let curve = fit.polynomial().centred();
        let stretch = curve.terms.doubles().map_or(0.0, |(basis, _)| basis.stretch());
        let mut tabulated = stretch == 0.0 || figures.has_stretch && curve.x_exponent.abs() <= 800;
        if let Some(figure) = figures.stretch() {
            put(figure, times_power_of_two(stretch, -curve.x_exponent));
        }
        for (power, &coefficient) in fit.coefficients().iter().enumerate() {
            put(power, coefficient);
            put(figures.std_error(power), fit.std_errors()[power]);
            let term = unscaled_term(curve, power).filter(|_| tabulated);
            let [high, low] = term.unwrap_or([f64::NAN; 2]);
            put(figures.curve_term(power), high);
            put(figures.curve_term(power) + 1, low);
            tabulated &= term.is_some();
        }
        for power in fit.degree() + 1..figures.terms {
            let term = figures.curve_term(power);
            [power, figures.std_error(power), term, term + 1]
                .into_iter()
                .for_each(|at| put(at, 0.0));
        }
        if figures.has_notes {
            let (outliers, converged) =
                fit.robustness().map_or((0, true), |it| (it.outliers.len(), it.converged));
            let notes = [fit.degree(), outliers, converged.into()];
            (figures.notes()..).zip(notes).for_each(|(at, note)| put(at, note as f64));
        }
        put(figures.rss(), fit.rss());
        put(figures.residual_sd(), fit.residual_sd());
        put(figures.r_squared(), fit.r_squared());
        put(figures.centre(), curve.centre);
        part.rows[place] = fit.n();
        if !tabulated {
            let series = part.series.start + place;
            self.exceptions.curves.insert(series, curve.clone());
        }
    }
}

fn refuse(status: Status, place: usize, part: &mut Part) {
    part.statuses[place] = status;
    for figure in &mut part.figures {
        figure[place] = f64::NAN;
    }
}

/// The rows that have no missing value and some weight.
fn count_rows(columns: &Columns) -> u64 {
    const BLOCK: usize = 4096;
    let mut scratch = Default::default();
    let count = |start: usize| {
        let block = columns.block(start..columns.len().min(start + BLOCK), &mut scratch);
        (0..block.x.len()).filter_map(|row| block.row(row)).count() as u64
    };
    (0..columns.len()).step_by(BLOCK).map(count).sum()
}

/// What multiplies a term in x less the centre, if a double-double holds it with room to spare.
fn unscaled_term(curve: &Centred, index: usize) -> Option<[f64; 2]> {
    let (basis, terms) = curve.terms.doubles()?;
    let exponent =
        curve.y_exponent - if basis.is_powers() { curve.x_exponent * index as i32 } else { 0 };
    let parts: [f64; 2] = terms[index].into();
    (exponent.abs() <= 800).then(|| parts.map(|part| times_power_of_two(part, exponent)))
}

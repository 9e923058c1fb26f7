//! Least squares in exact arithmetic, sharing no code or library with the engine.
//!
//! It forms the normal equations in the user's x, borders them with the constraints, and solves
//! them by fraction-free elimination.

use std::ops::{Add, Mul, Sub};

use num_bigint::BigInt;
use num_traits::{Float, One, Signed, ToPrimitive, Zero};
use truefit::{Fit, Fitter, Weighting};

/// `top / bottom * 2^exponent`, never reduced.
#[derive(Clone, Debug)]
pub struct Exact {
    top: BigInt,
    bottom: BigInt,
    exponent: i64,
}

pub fn exact(value: f64) -> Exact {
    let (mantissa, exponent, sign) = value.integer_decode();
    let zeros = mantissa.trailing_zeros() % 64;
    let exponent = if mantissa == 0 { 0 } else { i64::from(exponent) + i64::from(zeros) };
    Exact { top: BigInt::from(mantissa >> zeros) * sign, bottom: BigInt::one(), exponent }
}

impl Exact {
    pub fn over(&self, other: &Self) -> Self {
        let top = &self.top * &other.bottom * other.top.signum();
        Self {
            top,
            bottom: &self.bottom * other.top.abs(),
            exponent: self.exponent - other.exponent,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.top.is_zero()
    }

    /// A mantissa with 15 correct digits, and an exponent.
    fn split(&self) -> (f64, i64) {
        let leading = |value: &BigInt| {
            let cut = value.bits().saturating_sub(64);
            ((value >> cut).to_f64().unwrap(), cut as i64)
        };
        let ((top, up), (bottom, down)) = (leading(&self.top), leading(&self.bottom));
        (top / bottom, self.exponent + up - down)
    }

    pub fn log2(&self) -> f64 {
        let (mantissa, exponent) = self.split();
        mantissa.abs().log2() + exponent as f64
    }

    pub fn value(&self) -> f64 {
        let (mantissa, exponent) = self.split();
        let exponent = exponent.clamp(-2000, 2000) as i32;
        mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
    }
}

impl Add for &Exact {
    type Output = Exact;
    fn add(self, other: Self) -> Exact {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other.clone() } else { self.clone() };
        }
        let exponent = self.exponent.min(other.exponent);
        let [a, b] = [self, other].map(|term| &term.top << (term.exponent - exponent));
        if self.bottom == other.bottom {
            return Exact { top: a + b, bottom: self.bottom.clone(), exponent };
        }
        Exact {
            top: a * &other.bottom + b * &self.bottom,
            bottom: &self.bottom * &other.bottom,
            exponent,
        }
    }
}

impl Sub for &Exact {
    type Output = Exact;
    fn sub(self, other: Self) -> Exact {
        self + &(other * &exact(-1.0))
    }
}

impl Mul for &Exact {
    type Output = Exact;
    fn mul(self, other: Self) -> Exact {
        Exact {
            top: &self.top * &other.top,
            bottom: &self.bottom * &other.bottom,
            exponent: self.exponent + other.exponent,
        }
    }
}

pub fn dot<'a>(
    a: impl IntoIterator<Item = &'a Exact>,
    b: impl IntoIterator<Item = &'a Exact>,
) -> Exact {
    a.into_iter().zip(b).fold(exact(0.0), |sum, (a, b)| &sum + &(a * b))
}

pub fn powers_of(x: f64, count: usize) -> Vec<Exact> {
    std::iter::successors(Some(exact(1.0)), |power| Some(power * &exact(x))).take(count).collect()
}

/// Solves for each column right of the square, by Bareiss's method. All entries are binary fractions.
fn eliminate(mut rows: Vec<Vec<Exact>>) -> Option<Vec<Vec<Exact>>> {
    let size = rows.len();
    let mut previous = exact(1.0);
    for step in 0..size {
        let pivot = (step..size).find(|&row| !rows[row][step].is_zero())?;
        rows.swap(step, pivot);
        let lead = rows[step].clone();
        let zeros = previous.top.trailing_zeros().unwrap();
        let (odd, shift) = (&previous.top >> zeros, previous.exponent + zeros as i64);
        for (_, row) in rows.iter_mut().enumerate().filter(|(index, _)| *index != step) {
            for column in step + 1..row.len() {
                let Exact { top, bottom, exponent } =
                    &(&row[column] * &lead[step]) - &(&row[step] * &lead[column]);
                // Zeros that stayed in the mantissa would double in number with each step.
                let zeros = top.trailing_zeros().unwrap_or(0);
                let exponent = exponent + zeros as i64 - shift;
                row[column] = Exact { top: (top >> zeros) / &odd, bottom, exponent };
            }
        }
        previous = lead[step].clone();
    }
    Some(
        (size..rows[0].len())
            .map(|column| rows.iter().map(|row| row[column].over(&previous)).collect())
            .collect(),
    )
}

/// A fit to be made by both the engine and the oracle.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub weighting: Weighting,
    pub degree: usize,
    pub powers: Option<Vec<usize>>,
    pub through: Vec<(f64, f64)>,
    pub ridge: f64,
}

pub struct Answer {
    pub coefficients: Vec<Exact>,
    pub rss: Exact,
    pub freedom: Exact,
    /// The covariance if an observation of weight 1 has variance 1.
    pub unit_covariance: Vec<Vec<Exact>>,
}

impl Problem {
    pub fn new(x: &[f64], y: &[f64], degree: usize) -> Self {
        Self { x: x.to_vec(), y: y.to_vec(), degree, ..Self::default() }
    }

    pub fn fitter(&self) -> Fitter<'_> {
        let weights = (self.weighting != Weighting::Equal).then(|| (&self.weights).into());
        let fitter = Fitter::degree(self.degree)
            .weighted(self.weighting, weights)
            .through(&self.through)
            .ridge(self.ridge);
        self.powers.as_ref().map_or(fitter, |powers| fitter.powers(powers))
    }

    pub fn fit(&self) -> truefit::Result<Fit> {
        self.fitter().fit(&self.x, &self.y)
    }

    /// The weights as binary fractions, all multiplied by the number returned with them.
    fn whole_weights(&self) -> (Vec<Exact>, Exact) {
        let squares: Vec<Exact> =
            self.weights.iter().map(|&value| &exact(value) * &exact(value)).collect();
        let weights = match self.weighting {
            Weighting::Equal => vec![exact(1.0); self.x.len()],
            Weighting::Relative => self.weights.iter().copied().map(exact).collect(),
            Weighting::Root => squares,
            Weighting::Sigma => {
                let distinct: std::collections::BTreeSet<&BigInt> =
                    squares.iter().map(|square| &square.top).collect();
                let common: BigInt = distinct.into_iter().product();
                let weight = |square: &Exact| Exact {
                    top: &common / &square.top,
                    exponent: -square.exponent,
                    ..exact(1.0)
                };
                return (
                    squares.iter().map(weight).collect(),
                    Exact { top: common.clone(), ..exact(1.0) },
                );
            }
        };
        (weights, exact(1.0))
    }

    /// `None` if there is no unique solution.
    pub fn answer(&self) -> Option<Answer> {
        let terms = self.degree + 1;
        let (weights, multiplier) = self.whole_weights();
        let (mut sums, mut cross, mut squares) =
            (vec![exact(0.0); 2 * terms - 1], vec![exact(0.0); terms], exact(0.0));
        for ((&x, &y), weight) in self.x.iter().zip(&self.y).zip(&weights) {
            for (k, power) in powers_of(x, sums.len()).iter().enumerate() {
                let term = power * weight;
                if k < terms {
                    cross[k] = &cross[k] + &(&term * &exact(y));
                }
                sums[k] = &sums[k] + &term;
            }
            squares = &squares + &(&(weight * &exact(y)) * &exact(y));
        }
        let unit =
            |k: usize| (0..terms).map(|j| exact(f64::from(u8::from(j == k)))).collect::<Vec<_>>();
        let absent =
            (0..terms).filter(|k| self.powers.as_ref().is_some_and(|powers| !powers.contains(k)));
        let mut constraints: Vec<(Vec<Exact>, f64)> = absent.map(|k| (unit(k), 0.0)).collect();
        constraints.extend(self.through.iter().map(|&(x, y)| (powers_of(x, terms), y)));
        let penalty = &exact(self.ridge) * &multiplier;
        let mut rows: Vec<Vec<Exact>> = (0..terms)
            .map(|k| {
                let mut row = sums[k..k + terms].to_vec();
                if k > 0 {
                    row[k] = &row[k] + &penalty;
                }
                row.extend(constraints.iter().map(|(equation, _)| equation[k].clone()));
                row.into_iter().chain([cross[k].clone()]).chain(unit(k)).collect()
            })
            .collect();
        for (equation, value) in &constraints {
            rows.push(
                [
                    equation.clone(),
                    vec![exact(0.0); constraints.len()],
                    vec![exact(*value)],
                    vec![exact(0.0); terms],
                ]
                .concat(),
            );
        }
        let mut inverse = eliminate(rows)?;
        inverse.iter_mut().for_each(|column| column.truncate(terms));
        let coefficients = inverse.remove(0);
        let gram_times =
            |vector: &[Exact]| (0..terms).map(|k| dot(vector, &sums[k..])).collect::<Vec<_>>();
        let explained = &(&dot(&coefficients, &cross) * &exact(2.0))
            - &dot(&coefficients, &gram_times(&coefficients));
        let images: Vec<Vec<Exact>> = inverse.iter().map(|column| gram_times(column)).collect();
        let trace = (0..terms).fold(exact(0.0), |sum, k| &sum + &images[k][k]);
        let covariance = |j: usize, k: usize| {
            &(if self.ridge == 0.0 { inverse[j][k].clone() } else { dot(&inverse[j], &images[k]) })
                * &multiplier
        };
        Some(Answer {
            rss: (&squares - &explained).over(&multiplier),
            freedom: &exact(self.x.len() as f64) - &trace,
            unit_covariance: (0..terms)
                .map(|j| (0..terms).map(|k| covariance(j, k)).collect())
                .collect(),
            coefficients,
        })
    }

    fn log2_range(&self) -> f64 {
        let (low, high) =
            self.y.iter().fold((f64::MAX, f64::MIN), |(low, high), &y| (low.min(y), high.max(y)));
        (&exact(high) - &exact(low)).log2()
    }

    /// Asserts the promise of accuracy, for the coefficients and for the statistics.
    pub fn assert_promise(&self, fit: &Fit, answer: &Answer) {
        let reach = self.x.iter().fold(0.0, |most: f64, x| most.max(x.abs())).log2();
        let constant_y = self.log2_range() == f64::NEG_INFINITY;
        let negligible = if constant_y { self.y[0].abs().log2() } else { self.log2_range() } - 70.0;
        for (k, (&value, truth)) in fit.coefficients().iter().zip(&answer.coefficients).enumerate()
        {
            let error = (&exact(value) - truth).log2();
            let ulp = (value.abs().next_up() - value.abs()).log2();
            let term = if k == 0 { error } else { error + k as f64 * reach };
            assert!(
                error <= ulp + 0.5001f64.log2() || term <= negligible,
                "a[{k}] = {value:e}, not {:e}, in {self:?}",
                truth.value()
            );
        }
        if answer.freedom.is_zero() {
            assert!(fit.residual_sd().is_nan() && fit.rss() == 0.0, "{self:?}");
            return;
        }
        if answer.freedom.log2() < -1022.0 {
            return assert!(fit.quality().degrees_of_freedom() < f64::MIN_POSITIVE, "{self:?}");
        }
        let variance = answer.rss.over(&answer.freedom);
        if fit.residual_sd() == 0.0 {
            let weight = self.whole_weights();
            let lightest =
                weight.0.iter().map(Exact::log2).fold(f64::MAX, f64::min) - weight.1.log2();
            assert!(
                variance.log2() / 2.0 <= (negligible + lightest / 2.0 + 1e-9).max(-1074.0),
                "a deviation was lost in {self:?}"
            );
            return;
        }
        self.assert_root("the residual deviation", fit.residual_sd(), &variance);
        let variance = if self.weighting == Weighting::Sigma { exact(1.0) } else { variance };
        for (k, &error) in fit.std_errors().iter().enumerate() {
            self.assert_root(
                "a standard error",
                error,
                &(&variance * &answer.unit_covariance[k][k]),
            );
        }
    }

    fn assert_root(&self, what: &str, value: f64, square: &Exact) {
        if square.is_zero() {
            assert_eq!(value, 0.0, "{what} in {self:?}");
        } else if square.log2().abs() < 2040.0 {
            let ratio = (&exact(value) * &exact(value)).over(square).value();
            assert!(
                (ratio - 1.0).abs() < 2e-12,
                "{what} is {value:e}, squared {ratio} of the truth, in {self:?}"
            );
        }
    }

    /// Fits, and asserts that the outcome is the oracle's: the promise kept, or the right refusal.
    pub fn check(&self) -> Option<Fit> {
        match (self.fit(), self.answer()) {
            (Ok(fit), Some(answer)) => {
                self.assert_promise(&fit, &answer);
                return Some(fit);
            }
            (Err(truefit::Error::CoefficientOutOfRange { power, .. }), Some(answer)) => {
                let size = answer.coefficients[power].log2();
                assert!(
                    size.is_finite() && !(-1074.0..1023.99).contains(&size),
                    "a[{power}] fits a double in {self:?}"
                );
            }
            (
                Err(
                    truefit::Error::TooFewDistinct { .. }
                    | truefit::Error::Singular
                    | truefit::Error::ContradictoryConstraints { .. },
                ),
                None,
            ) => {}
            (outcome, answer) => panic!(
                "{:?}, where the oracle's solving is {}, in {self:?}",
                outcome.map(|fit| fit.coefficients().to_vec()),
                answer.is_some()
            ),
        }
        None
    }
}

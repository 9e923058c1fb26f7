//! All complex roots of a real polynomial, by the Ehrlich–Aberth iteration.
//!
//! The approximations are doubles in the user's x, and start on the circles that the Newton
//! polygon gives (Bini, Numerical Algorithms 13, 1996). The polynomial is evaluated in
//! doubles, and with more digits wherever their error bound could move a root by part of an
//! ulp. So each root is right to an ulp or two of its modulus however ill-conditioned it is, which
//! the eigenvalues of a companion matrix in doubles are not.
//!
//! Convergence to a root of multiplicity m is only linear. Such a root is a simple one of the
//! derivative of order m − 1, so m approximations that crowd together are tested for it.

use std::f64::consts::{LN_2, TAU};

use super::chebyshev::Series;
use super::{Complex, balancing_exponent, differentiated, larger};
use crate::error::{Error, Result};
use crate::numeric::simd::fused;
use crate::numeric::threads;
use crate::numeric::{Big, Double, Real, Scaled, power_of_two};

/// Approximations this many steps apart, or fewer, may be circling one multiple root.
const CROWDED: f64 = 4.0;
/// Sweeps between two searches for multiple roots.
const CLUSTER_PERIOD: usize = 6;
/// The bits tried in turn when double-doubles are too few. 0 is exact.
const PRECISIONS: [usize; 4] = [250, 500, 1500, 0];

/// The roots in x of `Σ terms[k] * u^k`, where `u = (x - centre) / 2^x_exponent`, in no order.
///
/// The last term is not zero, unless it is the only one. Roots that a change of `noise` in the
/// values for `|u| <= 1` would bring together are reported as one multiple root. `series` is
/// the same curve in Chebyshev terms, if it has them.
pub(in crate::curve) fn complex_roots(
    terms: Vec<Big>,
    series: Option<Series>,
    centre: f64,
    x_exponent: i32,
    noise: Scaled,
) -> Result<Vec<Complex>> {
    let too_large = Error::OutOfRange { name: "a root" };
    let points = starting_points(&terms, series, centre, x_exponent, noise);
    let mut search = Search {
        steps: vec![f64::INFINITY; points.len()],
        points,
        derivatives: vec![Evaluator { series, ..Evaluator::new(terms, centre, x_exponent) }],
        noise,
    };
    // A tight cluster of m roots is approached at about 3 / m bits a sweep.
    let most_sweeps = 200 + 100 * search.points.len();
    let mut sweeps = 0;
    while search.steps.iter().any(|&step| step > 0.0) {
        sweeps += 1;
        Error::check_limit("the count of sweeps over the roots", most_sweeps, sweeps)?;
        threads::checkpoint()?;
        if !search.points.iter().all(|point| point.is_finite()) {
            return Err(too_large);
        }
        search.sweep();
        // So many roots crowd together long before any could be told to be multiple.
        if sweeps % CLUSTER_PERIOD == 0 && (series.is_none() || sweeps > 6 * CLUSTER_PERIOD) {
            search.settle_multiple_roots();
        }
    }
    Ok(symmetrised(search.points))
}

/// Points on one circle for each edge of the upper convex hull of `(k, ln |terms[k]|)`. For a
/// `series` the circles are in w, where `z = (w + 1/w) / 2`, and so are ellipses about the data.
fn starting_points(
    terms: &[Big],
    series: Option<Series>,
    centre: f64,
    x_exponent: i32,
    noise: Scaled,
) -> Vec<Complex> {
    let own = series.map(|series| Vec::from_iter(series.terms.iter().map(|&term| Big::from(term))));
    let terms = own.as_deref().filter(|own| !own[own.len() - 1].is_zero()).unwrap_or(terms);
    let slope = |a: (usize, f64), b: (usize, f64)| (b.1 - a.1) / (b.0 - a.0) as f64;
    let mut hull: Vec<(usize, f64)> = Vec::new();
    for (power, term) in terms.iter().enumerate() {
        if term.is_zero() && power > 0 {
            continue;
        }
        let corner = (power, term.to_scaled().abs().ln());
        while matches!(hull[..], [.., a, b] if slope(a, b) <= slope(b, corner)) {
            hull.pop();
        }
        hull.push(corner);
    }
    // Starting well outside the noise lets a multiple root at the centre be seen for what it is.
    let least = if noise.is_zero() { f64::NEG_INFINITY } else { -3.0 };
    let mut points = Vec::new();
    for edge in hull.windows(2) {
        let radius = ((-slope(edge[0], edge[1])).max(least) + f64::from(x_exponent) * LN_2).exp();
        let radius = radius.max(centre.abs() * f64::EPSILON * 8.0).max(f64::MIN_POSITIVE);
        let axes = series.map_or([radius; 2], |series| {
            let growth = (-slope(edge[0], edge[1])).clamp(2.0 / terms.len() as f64, 50.0);
            [growth.cosh(), growth.sinh()]
                .map(|axis| axis / series.stretch * power_of_two(x_exponent))
        });
        let count = edge[1].0 - edge[0].0;
        points.extend((0..count).map(|index| {
            // The offsets keep the points off the real axis, and unlike those of other circles.
            let angle = TAU * index as f64 / count as f64 + 0.7 + 2.4 * edge[0].0 as f64;
            Complex::new(centre + axes[0] * angle.cos(), axes[1] * angle.sin())
        }));
    }
    points
}

/// The least change in `z` that counts.
fn resolution(z: Complex) -> f64 {
    (f64::EPSILON * z.size()).max(f64::MIN_POSITIVE)
}

struct Search<'a> {
    points: Vec<Complex>,
    /// The size of each point's last step, or 0 once it has settled.
    steps: Vec<f64>,
    /// The polynomial, and as many of its derivatives in u as have been needed.
    derivatives: Vec<Evaluator<'a>>,
    noise: Scaled,
}

impl Search<'_> {
    fn sweep(&mut self) {
        for index in 0..self.points.len() {
            if self.steps[index] == 0.0 {
                continue;
            }
            let z = self.points[index];
            let pull = self.derivatives[0].at(z).logarithmic_derivative;
            if !pull.is_finite() {
                self.steps[index] = 0.0;
                continue;
            }
            let others = self.points.iter().map(|&other| z.minus(other).reciprocal());
            let deflated = others.filter(|push| push.is_finite()).fold(pull, Complex::minus);
            let step = deflated.reciprocal();
            self.points[index] = z.minus(step);
            // Close neighbours also shorten the step, so Newton's own step has to be short too.
            let settled = step.size() <= resolution(z) && pull.size() * resolution(z) >= 0.25;
            self.steps[index] = if settled { 0.0 } else { step.size().max(resolution(z)) };
        }
    }

    fn settle_multiple_roots(&mut self) {
        let mut waiting: Vec<usize> = (0..self.points.len()).collect();
        waiting.retain(|&index| self.steps[index] > 0.0);
        while let Some(first) = waiting.pop() {
            let mut crowd = vec![first];
            let mut visited = 0;
            while let Some(&member) = crowd.get(visited) {
                crowd.extend(waiting.extract_if(.., |&mut other| {
                    let distance = self.points[member].minus(self.points[other]).size();
                    distance <= CROWDED * (self.steps[member] + self.steps[other])
                }));
                visited += 1;
            }
            if let Some(root) = self.multiple_root(&crowd) {
                for member in crowd {
                    (self.points[member], self.steps[member]) = (root, 0.0);
                }
            }
        }
    }

    /// The root that all of `crowd`, and no other point, is heading for, if there is one.
    fn multiple_root(&mut self, crowd: &[usize]) -> Option<Complex> {
        let order = crowd.len();
        if order < 2 {
            return None;
        }
        while self.derivatives.len() <= order {
            self.derivatives.push(self.derivatives.last()?.derivative());
        }
        let members = crowd.iter().map(|&member| self.points[member]);
        let sum = members.clone().fold(Complex::default(), Complex::plus);
        let mean = Complex::new(sum.re / order as f64, sum.im / order as f64);
        let root = self.derivatives[order - 1].root_near(mean)?;

        let distance = |point: Complex| point.minus(root).size();
        let reach = members.map(distance).fold(0.0, f64::max);
        let within = self.points.iter().filter(|&&point| distance(point) <= reach);
        if within.count() != order {
            return None;
        }
        // At δ from an m-fold root, the derivative of order j is p⁽ᵐ⁾·δ^(m−j) / (m−j)!.
        let delta = Scaled::new(2.0 * resolution(root), -self.derivatives[0].x_exponent);
        let mut allowed = vec![self.derivatives[order].at(root).size];
        for gap in 1..=order {
            allowed.push(allowed[gap - 1] * delta / gap as f64);
        }
        let mut noise = self.noise;
        for lower in 0..order - 1 {
            if self.derivatives[lower].at(root).size > allowed[order - lower] + noise {
                return None;
            }
            noise = noise * self.points.len() as f64;
        }
        Some(root)
    }
}

/// Makes each root real, or the exact conjugate of another.
fn symmetrised(mut points: Vec<Complex>) -> Vec<Complex> {
    points.sort_by(|a, b| a.im.abs().total_cmp(&b.im.abs()));
    let mut roots = Vec::with_capacity(points.len());
    while let Some(z) = points.pop() {
        let distance = |index: &usize| points[*index].minus(z.conjugate()).size();
        let partner = (0..points.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let is_complex = z.im.abs() > resolution(z);
        match partner.filter(|partner| is_complex && distance(partner) < z.im.abs()) {
            Some(partner) => {
                points.remove(partner);
                let is_imaginary = z.re.abs() < resolution(z) / 8.0;
                let z = Complex::new(if is_imaginary { 0.0 } else { z.re }, z.im);
                roots.extend([z, z.conjugate()]);
            }
            None => roots.push(Complex::new(z.re + 0.0, 0.0)),
        }
    }
    roots
}

/// A polynomial in u, evaluated at complex x with as many digits as each point needs.
struct Evaluator<'a> {
    series: Option<Series<'a>>,
    centre: f64,
    x_exponent: i32,
    exact: Vec<Big>,
    /// The terms divided by `2^y_exponent`.
    short: Vec<Double>,
    /// Their leading parts, which serve far from a root.
    leading: Vec<f64>,
    y_exponent: i32,
    sizes: Vec<Scaled>,
    /// Whether no short term is anywhere near underflow.
    is_moderate: bool,
}

struct Probe {
    /// About |p|.
    size: Scaled,
    /// (dp/dx) / p, which is not finite at a root.
    logarithmic_derivative: Complex,
}

impl Evaluator<'_> {
    fn new(exact: Vec<Big>, centre: f64, x_exponent: i32) -> Self {
        let y_exponent = balancing_exponent(&exact);
        let sizes: Vec<Scaled> = exact.iter().map(|term| term.to_scaled().abs()).collect();
        let shortened = |term: &Big| term.times_power_of_two(-y_exponent).to_double();
        let short: Vec<Double> = exact.iter().filter_map(shortened).collect();
        Self {
            series: None,
            centre,
            x_exponent,
            leading: short.iter().map(|term| term.high).collect(),
            short,
            y_exponent,
            is_moderate: sizes
                .iter()
                .all(|size| size.is_zero() || size.exponent() > y_exponent - 500),
            sizes,
            exact,
        }
    }

    fn derivative(&self) -> Self {
        Self::new(differentiated(&self.exact), self.centre, self.x_exponent)
    }

    /// The root on which Newton's method quickly settles from `z`, if it does.
    fn root_near(&self, mut z: Complex) -> Option<Complex> {
        for _ in 0..10 {
            let pull = self.at(z).logarithmic_derivative;
            if !pull.is_finite() {
                return Some(z);
            }
            let step = pull.reciprocal();
            z = Some(z.minus(step)).filter(|z| z.is_finite())?;
            if step.size() <= resolution(z) {
                return Some(z);
            }
        }
        None
    }

    fn at(&self, z: Complex) -> Probe {
        let scale = power_of_two(-self.x_exponent);
        let u = [Double::sum(z.re * scale, -self.centre * scale), Double::new(z.im * scale)];
        let harmless = Scaled::new(resolution(z) / 16.0, -self.x_exponent);
        // Either the value has several correct bits, or its error cannot move a root.
        let within = |total: Scaled, parts: [Scaled; 4], bits: usize| {
            let error = (total * (32 * self.sizes.len()) as f64).times_power_of_two(-(bits as i32));
            let size = |at: usize| larger(parts[at].abs(), parts[at + 1].abs());
            let enough = larger(size(0).times_power_of_two(-20), size(2) * harmless);
            (bits == 0 || error <= enough).then(|| self.evaluation(parts))
        };

        if let Some(series) = self.series {
            // Clenshaw's rule can magnify an error once more by the number of terms.
            let total = series.sum_of_sizes(Complex::new(u[0].high, u[1].high))
                * (2 * series.terms.len()) as f64;
            let scaled = |value| Scaled::new(value, series.curve.y_exponent);
            let quick = |parts: [f64; 4], bits| {
                (total < 1e200).then(|| within(scaled(total), parts.map(scaled), bits))?
            };
            let found = quick(
                fused!(series.value_and_slope(|term| term.high, u.map(|part| part.high))),
                53,
            )
            .or_else(|| {
                quick(fused!(series.value_and_slope(|term| term, u)).map(Double::value), 106)
            });
            if let Some(found) = found {
                return found;
            }
        }
        let total = self.sum_of_sizes(u[0].high.hypot(u[1].high));
        let accepted = |parts, bits| within(total, parts, bits);
        let clear_of_underflow = total > Scaled::new(1.0, self.y_exponent - 900);
        let quick = |parts: [f64; 4], bits: usize| {
            (clear_of_underflow && parts.iter().all(|part| part.is_finite()))
                .then(|| accepted(parts.map(|part| Scaled::new(part, self.y_exponent)), bits))?
        };
        let careful = |bits: usize| {
            let u = [Big::from(z.re).minus(&self.centre.into()), z.im.into()];
            let u = u.map(|part| part.times_power_of_two(-self.x_exponent).with_precision(bits));
            accepted(value_and_slope(&self.exact, &u).map(|part| part.to_scaled()), bits)
        };
        quick(fused!(value_and_slope(&self.leading, &u.map(|part| part.high))), 53)
            .or_else(|| quick(fused!(value_and_slope(&self.short, &u)).map(Double::value), 106))
            .or_else(|| PRECISIONS.into_iter().find_map(careful))
            .expect("the last precision is exact")
    }

    /// `Σ |term[k]|·radius^k`, in doubles unless they lack the range.
    fn sum_of_sizes(&self, radius: f64) -> Scaled {
        let quick = self.leading.iter().rev().fold(0.0, |sum, term| sum * radius + term.abs());
        if self.is_moderate && (1e-200..1e200).contains(&quick) {
            return Scaled::new(quick, self.y_exponent);
        }
        self.sizes.iter().rev().fold(Scaled::ZERO, |sum, &size| sum * radius + size)
    }

    fn evaluation(&self, [re, im, slope_re, slope_im]: [Scaled; 4]) -> Probe {
        let norm = re * re + im * im;
        let part = |product: Scaled| (product / norm).times_power_of_two(-self.x_exponent).value();
        Probe {
            size: norm.sqrt(),
            logarithmic_derivative: Complex::new(
                part(slope_re * re + slope_im * im),
                part(slope_im * re - slope_re * im),
            ),
        }
    }
}

/// The real and imaginary parts of the value, then of the derivative, at `re + im·i`.
#[inline(always)]
fn value_and_slope<T: Real>(terms: &[T], [re, im]: &[T; 2]) -> [T; 4] {
    let zero = re.constant(0.0);
    let mut parts = [zero.clone(), zero.clone(), zero.clone(), zero.clone()];
    for term in terms.iter().rev() {
        let [a, b, c, d] = &parts;
        parts = [
            term.plus_product(a, re).minus_product(b, im),
            a.times(im).plus_product(b, re),
            a.plus_product(c, re).minus_product(d, im),
            b.plus_product(c, im).plus_product(d, re),
        ];
    }
    parts
}

//! That the error bounds cover the true errors, which exact sums and 2000 bits give.

use fastrand::Rng;

use super::{Model, Needs, Projection, Solution, Solver, chebyshev};
use crate::data::{Block, Columns, Weighting};
use crate::numeric::{Big, Real, Scaled};
use crate::sums::frame::Axis;
use crate::sums::{ExactSums, Frame, Pass, Task};

/// The largest share of its bound that the error of any coefficient takes up.
fn share(found: &[(Big, Scaled)], truth: &Solution) -> f64 {
    let shares = found.iter().zip(truth.unrounded()).map(|((value, bound), (exact, _))| {
        (value.minus(&exact).to_scaled().abs() / *bound).value()
    });
    shares.max_by(f64::total_cmp).unwrap()
}

/// That share for a Chebyshev attempt, for a projection, and for the corrections of each, where
/// they are made.
fn shares(rng: &mut Rng) -> [Option<f64>; 5] {
    let degree = rng.usize(2..=40);
    let (rows, kind) = (degree * rng.usize(2..8), rng.u8(..3));
    let (start, width) = [(0.0, 10.0), (-1.0, 2.0), (400.0, 300.0), (-0.3, 1.1)][rng.usize(..4)];
    let place = |row: usize| match kind {
        0 => row as f64 / rows as f64,
        1 => rng.f64(),
        _ => (rng.f64() + rng.f64()) / 2.0,
    };
    let x = Vec::from_iter((0..rows).map(place).map(|place| start + width * place));
    let (level, noise) = ([0.0, 1000.0][rng.usize(..2)], [1.0, 1e-6, 0.0][rng.usize(..3)]);
    let y = Vec::from_iter(x.iter().map(|x| level + (x / width).sin() + noise * rng.f64()));
    let weighting = [Weighting::Equal, Weighting::Relative, Weighting::Sigma][rng.usize(..3)];
    let given = if weighting == Weighting::Equal { 0 } else { rows };
    let weights = Vec::from_iter((0..given).map(|_| 0.01 + rng.f64()));
    let column = (given > 0).then(|| (&weights).into());
    let columns = Columns::new((&x).into(), (&y).into(), column, weighting).unwrap();
    let reader = &mut |pass: &mut Pass| pass.read(&columns, false);
    let (mut first, model) = (Solver::first_pass(degree, weighting), Model::plain(degree));
    reader(&mut first).unwrap();
    first.settle();
    let mut solver = Solver::new(&first, Some(reader)).unwrap();
    let blank = Task::Exact(Box::new(ExactSums::new(degree, Some(2000))));
    let Ok(Some(Task::Exact(sums))) = solver.read(blank) else { panic!("the rows can be read") };
    solver.use_exact_sums(&sums, 2000);
    let truth = solver.solve_long(&model, Needs::Residuals, None, true).unwrap();

    let sums = solver.chebyshev_sums().unwrap().unwrap();
    let mut attempt = chebyshev::Attempt::new(sums, degree).unwrap();
    let judge = |attempt: &chebyshev::Attempt| {
        let solution = attempt.conclude(rows as u64, None)?;
        assert!((solution.rss - truth.rss).abs() <= solution.rss_error + truth.rss * 1e-15);
        Some(share(&solution.unrounded(), &truth))
    };
    let plain = judge(&attempt);
    let mut corrected = |is_precise: bool| {
        let curve = (&attempt.solved.estimate.unknowns[..], is_precise);
        attempt.correct(&solver.read_chebyshev(degree, curve).unwrap().unwrap(), is_precise);
        judge(&attempt)
    };
    let [corrected, precise] =
        [false, true].map(|is_precise| plain.and_then(|_| corrected(is_precise)));
    let block = Block { x: &x, y: &vec![0.0; rows], weights: &weights, weighting };
    let projection = Projection::new(&block, degree, 1).unwrap();
    let projected = |refines: bool| {
        projection.as_ref().map(|projection| {
            let frame = Frame { y: Axis::for_y(first.extent.y), ..projection.frame };
            let v = |row: usize| y[row].mul_add(frame.y.scale(), frame.y.origin());
            let mut estimate = projection.solve(v, frame.y.radius, frame.y.origin()).estimate;
            if refines {
                projection.refine(&mut estimate, v, frame.y.origin());
            }
            let squares = |value: f64| Scaled::new(value, frame.squares_exponent());
            let (rss, rss_error) =
                (squares(estimate.minimum.high), squares(estimate.minimum_error));
            assert!((rss - truth.rss).abs() <= rss_error + truth.rss * 1e-15);
            let unframed = |power: usize| {
                let exponent = frame.coefficient_exponent(power);
                let value = Big::from(estimate.coefficients[power]).times_power_of_two(exponent);
                (value, (estimate.coefficient_errors[power], exponent).into())
            };
            share(&Vec::from_iter((0..=degree).map(unframed)), &truth)
        })
    };
    [plain, corrected, precise, projected(false), projected(true)]
}

#[test]
fn the_bounds_cover_the_true_errors() {
    let scale = std::env::var("TRUEFIT_TEST_SCALE").map_or(1, |text| text.parse().unwrap());
    let all = Vec::from_iter((0..60 * scale).map(|seed| shares(&mut Rng::with_seed(seed))));
    for method in 0..5 {
        let made = Vec::from_iter(all.iter().filter_map(|shares| shares[method]));
        let worst = made.iter().copied().max_by(f64::total_cmp).unwrap();
        println!("method {method}: {} made, the worst at {worst:.1e} of its bound", made.len());
        assert!(2 * made.len() > all.len() && (1e-5..1.0).contains(&worst));
    }
}

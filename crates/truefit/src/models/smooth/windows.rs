//! The nearest neighbours of each row.

use crate::error::Result;
use crate::numeric::Lanes;
use crate::numeric::threads;

/// The neighbourhood of each row, which is the same in every pass.
pub(super) struct Windows {
    /// The first neighbour.
    pub(super) starts: Vec<usize>,
    /// The distance to the furthest.
    pub(super) radii: Vec<f64>,
    pub(super) neighbours: usize,
}

impl Windows {
    pub(super) fn new(x: &[f64], neighbours: usize) -> Result<Self> {
        const TASK: usize = 8192;
        let (mut starts, mut radii) = (vec![0; x.len()], vec![0.0; x.len()]);
        let tasks = starts.chunks_mut(TASK).zip(radii.chunks_mut(TASK)).zip(x.chunks(TASK));
        threads::for_each(
            threads::worthwhile(6.0 * x.len() as f64),
            tasks,
            |((starts, radii), at)| {
                find_starts(x, neighbours, at, starts);
                for ((radius, &start), at) in radii.iter_mut().zip(&*starts).zip(at) {
                    *radius = (at - x[start]).larger(x[start + neighbours - 1] - at);
                }
                Ok(())
            },
        )?;
        Ok(Self { starts, radii, neighbours })
    }
}

/// For each of `at`, writes where the first run of rows starts that moving on would bring no nearer.
fn find_starts(x: &[f64], count: usize, at: &[f64], starts: &mut [usize]) {
    let is_behind = |start: usize, at: f64| at - x[start] > x[start + count] - at;
    let (mut start, mut high) = (0, x.len() - count);
    while start < high {
        let middle = start.midpoint(high);
        if is_behind(middle, at[0]) { start = middle + 1 } else { high = middle }
    }
    // A merge, which either moves the neighbourhood or takes the next row without branching.
    let mut done = 0;
    while done < starts.len() && start + count < x.len() {
        let behind = is_behind(start, at[done]);
        starts[done] = start;
        start += usize::from(behind);
        done += usize::from(!behind);
    }
    starts[done..].fill(start);
}

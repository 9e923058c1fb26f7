//! Smoothing by local polynomial fits.

mod convolution;
mod even;
mod jitter;
mod local_fit;
mod loess;
mod loess_curve;
pub(crate) mod order;
mod orthonormal;
mod pending;
mod running;
mod savitzky_golay;
mod sliding;
mod tricube;
mod uneven;
mod window_sums;
mod windows;

pub use loess::{Loess, loess};
pub use savitzky_golay::{Smoother, smooth};

/// The fit that is made around each sample, and what is read from it.
#[derive(Clone, Copy, Debug)]
struct Window {
    points: usize,
    degree: usize,
    derivative: usize,
}

impl Window {
    /// How many samples on each side count toward a result away from the ends.
    fn reach(self) -> usize {
        self.points / 2
    }
}

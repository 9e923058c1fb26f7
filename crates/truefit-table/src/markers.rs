//! Numbers such as −999 that stand for a missing y, unless the data reaches them.

/// How instruments that follow SCPI write an overload. A little more is their NaN.
const OVERLOAD: f64 = 9.9e37;

/// Those of each sign are in order of size.
pub(crate) const MARKERS: [f64; 15] = [
    -99.0, -99.9, -99.99, -999.0, -999.25, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99_999.0,
    -999_999.0, -OVERLOAD, OVERLOAD, 9.91e37,
];

/// Which markers mean "missing".
pub(crate) type Verdict = [bool; MARKERS.len()];

/// Which marker `y` is, in double or single precision.
#[inline(always)]
pub(crate) fn position(y: f64) -> Option<usize> {
    MARKERS.iter().position(|&marker| y == marker || y == f64::from(marker as f32))
}

/// The extent of the values of y that are not markers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spread {
    min: f64,
    max: f64,
    count: u64,
}

impl Spread {
    pub const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, count: 0 };

    /// The spread of `values`, unless a marker is among them.
    pub fn of_unmarked(values: &[f64]) -> Option<Self> {
        // Lanes and plain comparisons, which vectorise.
        let (mut low, mut high) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
        let (blocks, rest) = values.as_chunks::<8>();
        for block in blocks {
            for lane in 0..8 {
                low[lane] = if block[lane] < low[lane] { block[lane] } else { low[lane] };
                high[lane] = if block[lane] > high[lane] { block[lane] } else { high[lane] };
            }
        }
        let min = low.iter().chain(rest).copied().fold(f64::INFINITY, f64::min);
        let max = high.iter().chain(rest).copied().fold(f64::NEG_INFINITY, f64::max);
        let may_hold_marker = |block: &&[f64]| {
            let singles = MARKERS.map(|marker| marker as f32);
            block.iter().fold(false, |found, &y| {
                singles.iter().fold(found, |found, &marker| found | (y as f32 == marker))
            })
        };
        let has_marker = (min <= MARKERS[0] || max as f32 >= OVERLOAD as f32)
            && values.chunks(256).filter(may_hold_marker).flatten().any(|&y| position(y).is_some());
        (!has_marker).then_some(Self { min, max, count: values.len() as u64 })
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            count: self.count + other.count,
        };
    }

    /// Judges the markers that are `present`, the nearest first: one that is data widens the spread.
    pub fn verdict(mut self, present: impl Fn(usize) -> bool) -> Verdict {
        std::array::from_fn(|index| {
            let marker = MARKERS[index];
            let mirrored = Self { min: -self.max, max: -self.min, ..self };
            let is_far = if marker < 0.0 { self } else { mirrored }.is_far_above(-marker.abs());
            if present(index) && !is_far {
                self.merge(Self { min: marker, max: marker, count: 1 });
            }
            is_far
        })
    }

    /// The factors are empirical. A few values prove little, so they must be further from the marker.
    fn is_far_above(self, marker: f64) -> bool {
        let (gap, range) = (self.min - marker, self.max - self.min);
        let is_sparse = gap * self.count as f64 > 10.0 * range;
        self.count >= 2
            && (gap > 2.0 * range || is_sparse && (gap > range / 2.0 || self.min >= 0.0))
    }
}

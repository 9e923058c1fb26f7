//! What a figure shows, and the ranges that its axes cover.

use crate::range::Range;
use crate::{Band, Curve, Points};

/// Things drawn in one colour under one legend entry. Any part may be left empty.
///
/// For groups, give each group a series with its points and its curve. For several curves over
/// the same points, put the points in one series only: a lone set of points is drawn in grey.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// The legend's text. A series without one has no entry.
    pub label: String,
    /// The observations.
    pub points: Points,
    /// A fit, a smoother or an interpolant.
    pub curve: Curve,
    /// The uncertainty of the curve.
    pub band: Band,
    /// Residuals against x. If any series has some, the figure gains a panel for them.
    pub residuals: Points,
}

/// A plot, rendered by [`svg`](Self::svg), [`png`](Self::png) or [`terminal`](Self::terminal).
///
/// Text may come straight from a user's file: it is never read as markup, control characters are
/// removed, and what is too long ends in an ellipsis. Empty text takes no room.
///
/// The y axis follows the points. It widens for a curve or band that stays near them, and clips
/// one that does not.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    /// Text above the plot.
    pub title: String,
    /// The name of x.
    pub x_label: String,
    /// The name of y.
    pub y_label: String,
    /// Whether the residuals have been multiplied by the roots of their weights.
    pub weighted: bool,
    /// Whether x is in seconds since 1970-01-01, to be shown as dates and times in UTC.
    pub dates: bool,
    /// The first 24 series have a style each, and later ones share a pale grey. Past 224 series
    /// only points and residuals are drawn, and the legend says so.
    pub series: Vec<Series>,
    /// The legend's text for the bands, such as "95% confidence".
    pub band_label: String,
    /// A known curve, drawn dashed. It does not widen the x axis.
    pub overlay: Curve,
    /// The legend's text for the overlay.
    pub overlay_label: String,
}

/// Series with a style of their own.
pub(crate) const STYLED_SERIES: usize = 24;
/// How many series have their curve drawn. Later ones show only their points, all alike.
pub const CURVED_SERIES: usize = STYLED_SERIES + 200;

/// A curve that leaves the points' range by more than this share of it is clipped. Empirical.
const NEAR: f64 = 0.4;
/// The share by which the range widens towards a clipped curve, to show where it heads.
const GLIMPSE: f64 = 0.2;

impl Figure {
    pub(crate) fn x_range(&self) -> Range {
        let of = |s: &Series| [s.points.x(), s.residuals.x(), s.curve.x(), s.band.low.x()];
        let range = self.series.iter().flat_map(of).fold(Range::EMPTY, Range::union);
        if range.is_empty() { self.overlay.x() } else { range }
    }

    pub(crate) fn y_range(&self, x: Range) -> Range {
        let curves = self.series.iter().take(CURVED_SERIES);
        let curves = curves.flat_map(|s| [&s.curve, &s.band.low, &s.band.high]);
        let curves = curves.chain([&self.overlay]).map(|curve| curve.y_over(x));
        let points = self.series.iter().map(|s| s.points.y()).fold(Range::EMPTY, Range::union);
        if points.is_empty() {
            return curves.fold(Range::EMPTY, Range::union);
        }
        let points = points.resolvable();
        let (near, glimpse) = (points.padded(NEAR), points.padded(GLIMPSE));
        let room = |curve: Range| Range {
            low: if curve.low < near.low { glimpse.low } else { curve.low },
            high: if curve.high > near.high { glimpse.high } else { curve.high },
        };
        curves.map(room).fold(points, Range::union)
    }

    /// The range of the residual panel, centred on zero, if there is one.
    pub(crate) fn residual_range(&self) -> Option<Range> {
        let range = self.series.iter().map(|s| s.residuals.y()).fold(Range::EMPTY, Range::union);
        let reach = range.magnitude();
        (!range.is_empty()).then_some(Range { low: -reach, high: reach })
    }
}

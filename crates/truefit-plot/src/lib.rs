//! Points, curves and bands as SVG, PNG or terminal text.
//!
//! A [`Figure`] holds [`Series`], each of which has one colour and one legend entry. The crate
//! knows nothing of fitting and writes no files. Any finite data gives readable axes, and the
//! output stays small however many points go in.
//!
//! ```
//! use truefit_plot::{Curve, Figure, Points, Series, Terminal};
//!
//! let figure = Figure {
//!     x_label: "dose".into(),
//!     y_label: "response".into(),
//!     series: vec![Series {
//!         label: "degree 1".into(),
//!         points: Points::new(&[1.0, 2.0, 3.0], &[2.1, 3.9, 6.0]),
//!         curve: Curve::new(&[1.0, 3.0], &[2.05, 5.95]),
//!         ..Series::default()
//!     }],
//!     ..Figure::default()
//! };
//! assert!(figure.svg().contains("response"));
//! assert!(figure.png()?.bytes.starts_with(b"\x89PNG"));
//! print!("{}", figure.terminal(Terminal { columns: 80, rows: 24, colour: false }));
//! # Ok::<(), truefit_plot::PngError>(())
//! ```

mod calendar;
mod curve;
mod figure;
mod label;
mod layout;
mod legend;
mod marks;
mod png;
mod points;
mod range;
mod ruler;
mod svg;
mod terminal;
mod ticks;

pub use curve::{Band, Curve};
pub use figure::{CURVED_SERIES, Figure, Series};
pub use png::{Png, PngError};
pub use points::Points;
pub use terminal::Terminal;

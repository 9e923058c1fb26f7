//! The rows as callers hold them: columns, weights, times, arrays of series, and groups.

mod column;
mod groups;
mod layout;
pub(crate) mod time;
mod weight_rule;

pub(crate) use column::{Block, Columns};
pub use column::{Column, Weighting};
pub use groups::{Groups, Key, NO_GROUP};
pub use layout::Layout;
pub use weight_rule::WeightRule;

//! From a table to the numbers that a command computes with.

mod account;
pub mod groups;
mod order;
mod selection;
mod source;
mod spill;
mod variable;

pub use account::Account;
pub use order::in_order;
pub use selection::{Selection, column_called};
pub use source::{Columns, ROW_NUMBER, Rows, Source};
pub use variable::Variable;

//! From a table to the numbers that a command computes with.

mod account;
mod gather;
pub mod groups;
mod selection;
mod source;
mod spill;
mod variable;

pub use account::Account;
pub use selection::{Selection, column_called};
pub use source::{Columns, ROW_NUMBER, Rows, Source};
pub use variable::Variable;

//! From a table to the numbers that a command computes with.

mod account;
pub mod column;
pub mod groups;
mod source;
mod variable;

pub use account::Account;
pub use source::{Columns, Rows, Selection, Source, column_called};
pub use variable::Variable;

//! How messages and results refer to columns.

use truefit_table::{Choice, Column, Reader, Request, Table};

use crate::failure::Result;

pub trait Named {
    fn has_name(&self) -> bool;
    fn mention(&self) -> String;
}

impl Named for Column {
    fn has_name(&self) -> bool {
        self.name() != format!("column {}", self.number())
    }

    fn mention(&self) -> String {
        match self.has_name() {
            true => format!("column '{}'", self.name()),
            false => self.name(),
        }
    }
}

pub fn find<'t>(table: &'t Table, name: &str) -> Result<&'t Column> {
    let request = Request {
        x: Choice::Unused,
        y: Choice::Unused,
        key: Some(name.to_owned()),
        ..Request::default()
    };
    Ok(Reader::new(table, &request)?
        .key()
        .expect("a key was requested"))
}

//! A column of a table.

use toml::Value;

type CellReader<R> = dyn Fn(&R) -> Option<Value> + Send + Sync;

/// One column of a table whose rows are `R`s. Its cells are made when they are asked for.
pub struct Column<R> {
    /// Its header.
    pub name: String,
    cell: Box<CellReader<R>>,
}

impl<R> Column<R> {
    pub(crate) fn new(
        name: &str,
        cell: impl Fn(&R) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.to_owned(), cell: Box::new(cell) }
    }

    /// A row's cell, unless it is empty.
    pub fn cell(&self, row: &R) -> Option<Value> {
        (self.cell)(row)
    }
}

pub(crate) fn whole(count: usize) -> Value {
    Value::Integer(count as i64)
}

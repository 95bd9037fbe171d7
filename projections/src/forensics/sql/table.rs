//! What the tables have in common.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;
use relive_log::Seq;
use serde_json::Value;

use super::filter::Filter;
use super::{changes, runs, served, steps, things};
use crate::error::{Error, Result};
use crate::model::{Found, Key, Thing};
use crate::store::{Store, View};

/// A table, and how to read it.
pub struct Table {
    /// Its name in a query.
    pub name: &'static str,
    /// What a row is.
    pub about: &'static str,
    /// In their order.
    pub columns: &'static [Column],
    pub(super) rows: Select,
}

/// Gives every row that passes the filter, and may give others.
type Select = for<'q> fn(&'q Source, View<'q>, &Filter) -> Result<Box<dyn Rows + 'q>>;

/// A column of a table.
pub struct Column {
    /// Its name in a query.
    pub name: &'static str,
    pub(super) is_integer: bool,
    /// Whether [`Table::rows`] looks rows up by it.
    pub(super) is_indexed: bool,
    /// Whether it gives them in the order of this column, when the filter asks for that.
    pub(super) is_sortable: bool,
}

impl Column {
    pub(super) const fn text(name: &'static str) -> Self {
        Self {
            name,
            is_integer: false,
            is_indexed: false,
            is_sortable: false,
        }
    }

    pub(super) const fn integer(name: &'static str) -> Self {
        Self {
            is_integer: true,
            ..Self::text(name)
        }
    }

    pub(super) const fn indexed(self) -> Self {
        Self {
            is_indexed: true,
            ..self
        }
    }

    pub(super) const fn sortable(self) -> Self {
        Self {
            is_sortable: true,
            ..self
        }
    }
}

/// Every table.
pub fn tables() -> [&'static Table; 5] {
    [
        &changes::TABLE,
        &steps::TABLE,
        &served::TABLE,
        &runs::TABLE,
        &things::TABLE,
    ]
}

/// Rows that are read one after another. Each loads no more than its cells that are asked for need.
pub(super) trait Rows {
    /// Moves to the next row, and says whether there is one.
    fn advance(&mut self) -> Result<bool>;

    /// A number that no other row of the table has.
    fn row_id(&self) -> u64;

    /// The cell in the column of this name.
    fn cell(&mut self, column: &str) -> Result<Cell<'_>>;
}

pub(super) enum Cell<'a> {
    Null,
    Number(u64),
    Text(Cow<'a, str>),
}

pub(super) const NULL: Cell<'static> = Cell::Null;

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

pub(super) fn number(number: u64) -> Cell<'static> {
    Cell::Number(number)
}

pub(super) fn text(text: impl ToString) -> Cell<'static> {
    Cell::Text(text.to_string().into())
}

pub(super) fn json(value: &Value) -> Cell<'static> {
    if value.is_null() { NULL } else { text(value) }
}

/// Gives a version of a thing as a person is shown it.
pub type Describe = Box<dyn Fn(&View<'_>, &Found<Thing>) -> Result<Value> + Send + Sync>;

/// What one query reads, and what has come of that.
pub(super) struct Source {
    pub(super) store: Arc<Store>,
    pub(super) position: Seq,
    pub(super) describe: Describe,
    /// The things whose ids or values it has read.
    pub(super) read: Mutex<IndexSet<Key>>,
    /// Why a table could not be read. SQLite carries no more of an error than its text.
    pub(super) failure: Mutex<Option<Error>>,
}

impl Source {
    /// The version at `seq`, as `view` shows it.
    pub(super) fn value(&self, view: &View<'_>, seq: Seq) -> Result<Cell<'static>> {
        let Some(thing) = view.version(seq)?.into_live() else {
            return Ok(NULL);
        };
        self.read.lock().insert(thing.key());
        Ok(json(&(self.describe)(view, &Found { seq, thing })?))
    }
}

//! A [`Table`] as SQLite takes it.

#![allow(unsafe_code, reason = "SQLite relies on the layout of these types")]

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::vtab::{
    Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor,
};
use rusqlite::{Connection, ffi};

use super::filter::{Bound, Filter};
use super::table::{Cell, Rows, Source, Table};
use crate::error::Result;
use crate::store::View;

/// What the planner is told that a table holds. It needs no more than the proportions.
const ASSUMED_ROWS: f64 = 1e6;

pub(super) fn register(
    connection: &Connection,
    table: &'static Table,
    source: &Arc<Source>,
) -> rusqlite::Result<()> {
    const MODULE: Module<VirtualTable> = Module::eponymous_only_module();
    let given = (table, AssertUnwindSafe(source.clone()));
    connection.create_module(table.name, &MODULE, Some(given))
}

#[repr(C)]
struct VirtualTable {
    base: ffi::sqlite3_vtab,
    table: &'static Table,
    source: Arc<Source>,
}

// SAFETY: the pointers in `base` are SQLite's, which uses them under its connection alone.
unsafe impl Send for VirtualTable {}

// SAFETY: it is `repr(C)`, and starts with the struct that SQLite takes it for.
unsafe impl VTab for VirtualTable {
    type Aux = (&'static Table, AssertUnwindSafe<Arc<Source>>);
    type Cursor<'q> = Cursor<'q>;

    fn connect(
        _: &mut VTabConnection,
        given: Option<&Self::Aux>,
        _module: &str,
        _database: &str,
        _table: &str,
        _arguments: &[&str],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let (table, source) = given.expect("each is registered with its source");
        let mut columns = Vec::new();
        for column in table.columns {
            let affinity = if column.is_integer { "INTEGER" } else { "TEXT" };
            columns.push(format!("\"{}\" {affinity}", column.name));
        }
        let declaration = CString::new(format!("CREATE TABLE x({})", columns.join(", ")))?;
        let connected = Self {
            base: ffi::sqlite3_vtab::default(),
            table,
            source: source.0.clone(),
        };
        Ok((declaration.into(), connected))
    }

    /// The plan has a column and a bound for each value that the cursor will be given. After a
    /// semicolon come the columns of the order.
    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        let mut usable = Vec::new();
        for (place, constraint) in info.constraints().enumerate() {
            let column = usize::try_from(constraint.column()).map(|at| &self.table.columns[at]);
            if let Ok(column) = column
                && let Some(bound) = bound_of(&constraint.operator())
                && column.is_indexed
                && constraint.is_usable()
                && info.collation(place)?.eq_ignore_ascii_case("binary")
            {
                usable.push((place, column.name, bound));
            }
        }
        let mut plan = Vec::new();
        let mut rows = ASSUMED_ROWS;
        for (number, (place, column, bound)) in (1..).zip(usable) {
            info.constraint_usage(place).set_argv_index(number);
            plan.push(format!("{column} {bound}"));
            rows = (rows * share_left(column, bound)).max(1.0);
        }
        let order = self.order_of(info).unwrap_or_default();
        info.set_order_by_consumed(!order.is_empty());
        info.set_idx_str(&format!("{};{}", plan.join(","), order.join(",")))?;
        info.set_estimated_cost(rows);
        info.set_estimated_rows(rows as i64);
        Ok(true)
    }

    fn open(&self) -> rusqlite::Result<Cursor<'_>> {
        let head = self.source.store.view();
        let view = head.and_then(|head| head.at_any(self.source.position));
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self.table,
            source: &self.source,
            view: for_sqlite(&self.source, view)?,
            rows: None,
        })
    }
}

impl VirtualTable {
    /// The columns of `ORDER BY` or `GROUP BY`, if the table can sort by them all.
    fn order_of(&self, info: &IndexInfo) -> Option<Vec<&'static str>> {
        let mut order = Vec::new();
        for term in info.order_bys() {
            let column = &self.table.columns[usize::try_from(term.column()).ok()?];
            if !column.is_sortable || term.is_order_by_desc() {
                return None;
            }
            order.push(column.name);
        }
        Some(order)
    }
}

fn bound_of(operator: &IndexConstraintOp) -> Option<Bound> {
    use IndexConstraintOp::*;
    match operator {
        SQLITE_INDEX_CONSTRAINT_EQ => Some(Bound::Equal),
        SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => Some(Bound::AtLeast),
        SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => Some(Bound::AtMost),
        _ => None,
    }
}

/// About how much of a table meets a condition.
fn share_left(column: &str, bound: Bound) -> f64 {
    match (column, bound) {
        ("seq", Bound::Equal) => 1e-6,
        ("id", Bound::Equal) => 1e-5,
        ("run", Bound::Equal) => 1e-4,
        _ => 0.5,
    }
}

fn for_sqlite<T>(source: &Source, result: Result<T>) -> rusqlite::Result<T> {
    result.map_err(|error| {
        let cause = error.to_string();
        *source.failure.lock() = Some(error);
        rusqlite::Error::ModuleError(cause)
    })
}

#[repr(C)]
struct Cursor<'q> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'static Table,
    source: &'q Source,
    view: View<'q>,
    /// `None` past the last.
    rows: Option<RefCell<Box<dyn Rows + 'q>>>,
}

// SAFETY: it is `repr(C)`, and starts with the struct that SQLite takes it for.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(
        &mut self,
        _: c_int,
        plan: Option<&CStr>,
        values: &Filters<'_>,
    ) -> rusqlite::Result<()> {
        let plan = plan.unwrap_or_default().to_string_lossy();
        let (conditions, order) = plan.split_once(';').unwrap_or_default();
        let conditions = conditions.split(',').filter_map(|it| it.split_once(' '));
        let mut filter = Filter::default();
        for name in order.split(',') {
            let column = self.table.columns.iter().find(|it| it.name == name);
            filter.order.extend(column.map(|it| it.name));
        }
        for ((column, bound), value) in conditions.zip(values.iter()) {
            let bound = bound.parse().expect("the plan is this table's own");
            filter.add(column, bound, value);
        }
        let rows = (self.table.rows)(self.source, self.view, &filter);
        self.rows = Some(for_sqlite(self.source, rows)?.into());
        self.next()
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        if let Some(rows) = &mut self.rows
            && !for_sqlite(self.source, rows.get_mut().advance())?
        {
            self.rows = None;
        }
        Ok(())
    }

    fn eof(&self) -> bool {
        self.rows.is_none()
    }

    fn column(&self, context: &mut Context, place: c_int) -> rusqlite::Result<()> {
        let Some(rows) = &self.rows else {
            return Ok(());
        };
        let column = self.table.columns[place as usize].name;
        let mut rows = rows.borrow_mut();
        match for_sqlite(self.source, rows.cell(column))? {
            Cell::Null => context.set_result(rusqlite::types::Null),
            Cell::Number(number) => context.set_result(number.cast_signed()),
            Cell::Text(text) => context.set_result(&*text),
        }
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        let id = self.rows.as_ref().map(|rows| rows.borrow().row_id());
        Ok(id.unwrap_or_default().cast_signed())
    }
}

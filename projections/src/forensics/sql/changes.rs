//! The table `changes`.

use std::vec;

use relive_log::Seq;

use super::authors::{self, Authors};
use super::filter::Filter;
use super::table::{Cell, Column, NULL, Rows, Source, Table, number, text};
use crate::error::Result;
use crate::forensics::audit::{self, Op};
use crate::model::{Change, Key, rfc3339};
use crate::store::View;

pub(super) const TABLE: Table = Table {
    name: "changes",
    about: "Each write, erasure and token. `before` and `after` are JSON, as in `show --json`",
    columns: &[
        Column::integer("seq").indexed(),
        Column::text("time").indexed(),
        Column::text("op"),
        Column::text("kind"),
        Column::text("id").indexed(),
        Column::text("user").indexed().sortable(),
        Column::text("agent").indexed().sortable(),
        Column::text("run").indexed().sortable(),
        Column::text("before"),
        Column::text("after"),
    ],
    rows,
};

struct Changes<'q> {
    source: &'q Source,
    view: View<'q>,
    rest: vec::IntoIter<(Seq, Op)>,
    seq: Seq,
    op: Op,
    authors: Authors,
}

fn rows<'q>(source: &'q Source, view: View<'q>, filter: &Filter) -> Result<Box<dyn Rows + 'q>> {
    let records = audit::look_up(&view, &filter.narrowing, filter.span(&view)?, Op::is_change)?;
    Ok(Box::new(Changes {
        source,
        view,
        rest: authors::sorted(&view, records, &filter.order)?.into_iter(),
        seq: Seq(0),
        op: Op::Read,
        authors: Authors::default(),
    }))
}

impl Changes<'_> {
    fn key(&self) -> Result<Option<Key>> {
        Ok(match self.op {
            Op::Write(..) => Some(self.view.version(self.seq)?.thing.key()),
            Op::Erase => Op::of_removal(&self.view.load(self.seq)?).1.cloned(),
            _ => None,
        })
    }

    fn before(&self) -> Result<Cell<'static>> {
        let version = self.view.version(self.seq)?;
        let key = match version.change {
            Change::Created => return Ok(NULL),
            Change::RenamedFrom { id } => Key::Entity(id.as_str().into()),
            _ => version.thing.key(),
        };
        let mut earlier = self.view.change_before(&key, self.seq)?;
        // A rename first ends the old id.
        if let Some(end) = earlier
            && matches!(self.view.change(end)?, Change::RenamedTo { .. })
        {
            earlier = self.view.change_before(&key, end)?;
        }
        let Some(earlier) = earlier else {
            return Ok(NULL);
        };
        let start = self.view.commit_start(self.seq)?;
        let then = self.view.at_any(earlier.max(start.previous()))?;
        self.source.value(&then, earlier)
    }
}

impl Rows for Changes<'_> {
    fn advance(&mut self) -> Result<bool> {
        let Some(next) = self.rest.next() else {
            return Ok(false);
        };
        (self.seq, self.op) = next;
        Ok(true)
    }

    fn row_id(&self) -> u64 {
        self.seq.0
    }

    fn cell(&mut self, column: &str) -> Result<Cell<'_>> {
        Ok(match (column, self.op) {
            ("seq", _) => number(self.seq.0),
            ("time", _) => text(rfc3339(self.view.time_of(self.seq)?)),
            ("op", op) => text(op),
            ("kind", Op::Write(_, kind)) => text(kind),
            ("kind", _) => self.key()?.map_or(NULL, |key| text(key.kind())),
            ("id", _) => self.key()?.map_or(NULL, text),
            ("before", Op::Write(..)) => self.before()?,
            ("after", Op::Write(..)) => {
                self.source.value(&self.view.at_any(self.seq)?, self.seq)?
            }
            ("before" | "after", _) => NULL,
            _ => self.authors.cell(&self.view, self.seq, column)?,
        })
    }
}

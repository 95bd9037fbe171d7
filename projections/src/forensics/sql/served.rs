//! The table `served`.

use std::vec;

use relive_log::Seq;

use super::authors::{self, Authors};
use super::filter::Filter;
use super::table::{Cell, Column, NULL, Rows, Source, Table, number, text};
use crate::error::Result;
use crate::forensics::audit::{self, Op};
use crate::model::{Step, rfc3339};
use crate::store::View;
use crate::subjects::runs;

pub(super) const TABLE: Table = Table {
    name: "served",
    about: "Each thing that a step was shown. `seq` is the step's, and `version` the thing's",
    columns: &[
        Column::integer("seq").indexed(),
        Column::text("time").indexed(),
        Column::text("run").indexed().sortable(),
        Column::text("id").indexed(),
        Column::integer("version"),
        Column::text("kind"),
        Column::text("tool"),
        Column::text("user").indexed().sortable(),
        Column::text("agent").indexed().sortable(),
    ],
    rows,
};

/// A step lists fewer things than this many bits can count.
const PLACE_BITS: u32 = 24;

struct Served<'q> {
    view: View<'q>,
    rest: vec::IntoIter<(Seq, Op)>,
    seq: Seq,
    step: Option<Step>,
    /// Among the things that the step served.
    place: usize,
    authors: Authors,
}

fn rows<'q>(_: &'q Source, view: View<'q>, filter: &Filter) -> Result<Box<dyn Rows + 'q>> {
    let is_step = |op| matches!(op, Op::Read | Op::DeniedWrite);
    let records = audit::look_up(&view, &filter.narrowing, filter.span(&view)?, is_step)?;
    Ok(Box::new(Served {
        view,
        rest: authors::sorted(&view, records, &filter.order)?.into_iter(),
        seq: Seq(0),
        step: None,
        place: 0,
        authors: Authors::default(),
    }))
}

impl Rows for Served<'_> {
    fn advance(&mut self) -> Result<bool> {
        self.place += 1;
        while self
            .step
            .as_ref()
            .is_none_or(|it| self.place >= it.served.len())
        {
            let Some((seq, _)) = self.rest.next() else {
                return Ok(false);
            };
            self.seq = seq;
            self.step = Some(self.view.load(seq)?);
            self.place = 0;
        }
        Ok(true)
    }

    fn row_id(&self) -> u64 {
        (self.seq.0 << PLACE_BITS) + self.place as u64
    }

    fn cell(&mut self, column: &str) -> Result<Cell<'_>> {
        let Some(step) = &self.step else {
            return Ok(NULL);
        };
        let key = &step.served[self.place];
        Ok(match column {
            "seq" => number(self.seq.0),
            "time" => text(rfc3339(self.view.time_of(self.seq)?)),
            "id" => text(key),
            "kind" => text(key.kind()),
            "tool" => step.tool.as_str().into(),
            "version" => match runs::version_served(&self.view, self.seq, step, key)? {
                Some(version) => number(version.0),
                None => NULL,
            },
            _ => self.authors.cell(&self.view, self.seq, column)?,
        })
    }
}

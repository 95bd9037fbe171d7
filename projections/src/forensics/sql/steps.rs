//! The table `steps`.

use std::vec;

use relive_log::Seq;

use super::authors::{self, Authors};
use super::filter::Filter;
use super::table::{Cell, Column, NULL, Rows, Source, Table, json, number, text};
use crate::error::Result;
use crate::model::{EventKind, Step, StepResult, rfc3339};
use crate::store::View;
use crate::subjects::runs::{self, Outline};

pub(super) const TABLE: Table = Table {
    name: "steps",
    about: "Each step of each run. `arguments` and `labels` are JSON",
    columns: &[
        Column::integer("seq").indexed(),
        Column::text("time").indexed(),
        Column::text("run").indexed().sortable(),
        Column::integer("step"),
        Column::text("role"),
        Column::text("tool"),
        Column::text("arguments"),
        Column::text("result"),
        Column::integer("failed"),
        Column::text("labels"),
        Column::text("user").sortable(),
        Column::text("agent").sortable(),
    ],
    rows,
};

struct Steps<'q> {
    source: &'q Source,
    view: View<'q>,
    rest: vec::IntoIter<(Seq, usize)>,
    seq: Seq,
    number: usize,
    /// A call that relive served is no later than its event, so none before this is in time.
    first_in_time: Seq,
    outline: Option<Outline>,
    whole: Option<Step>,
    authors: Authors,
}

fn rows<'q>(source: &'q Source, view: View<'q>, filter: &Filter) -> Result<Box<dyn Rows + 'q>> {
    let steps = runs::numbered(&view, filter.narrowing.run.as_deref(), filter.seqs(&view))?;
    Ok(Box::new(Steps {
        source,
        view,
        rest: authors::sorted(&view, steps, &filter.order)?.into_iter(),
        seq: Seq(0),
        number: 0,
        first_in_time: *filter.seqs_in_time(&view)?.start(),
        outline: None,
        whole: None,
        authors: Authors::default(),
    }))
}

impl Steps<'_> {
    fn outline(&mut self) -> Result<&Outline> {
        let outline = match self.outline.take() {
            Some(outline) => outline,
            None => Outline::of(&self.view, self.seq)?,
        };
        Ok(self.outline.insert(outline))
    }

    fn whole(&mut self) -> Result<&Step> {
        let step = match self.whole.take() {
            Some(step) => step,
            None => runs::step(&self.view, self.seq)?,
        };
        Ok(self.whole.insert(step))
    }

    /// A result holds the values of what it served, and a write's arguments those of what it wrote.
    fn note_things(&mut self) -> Result<()> {
        let mut keys = self.whole()?.served.clone();
        keys.extend(runs::written_with(&self.view, self.seq)?);
        self.source.read.lock().extend(keys);
        Ok(())
    }
}

impl Rows for Steps<'_> {
    fn advance(&mut self) -> Result<bool> {
        self.outline = None;
        self.whole = None;
        for (seq, number) in self.rest.by_ref() {
            if seq >= self.first_in_time || !self.view.is_of_kind(seq, EventKind::Step)? {
                self.seq = seq;
                self.number = number;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn row_id(&self) -> u64 {
        self.seq.0
    }

    fn cell(&mut self, column: &str) -> Result<Cell<'_>> {
        Ok(match column {
            "seq" => number(self.seq.0),
            "step" => number(self.number as u64),
            "time" => text(rfc3339(self.outline()?.clock)),
            "role" => text(self.outline()?.role),
            "failed" => number(self.outline()?.failed.into()),
            "tool" => match self.outline()?.tool.as_str() {
                "" => NULL,
                tool => tool.into(),
            },
            "labels" => self.whole()?.labels().map_or(NULL, json),
            "arguments" => {
                self.note_things()?;
                json(&self.whole()?.arguments)
            }
            "result" => {
                self.note_things()?;
                match &self.whole()?.result {
                    StepResult::Text(result) => result.as_str().into(),
                    StepResult::Digest(_) => NULL,
                }
            }
            _ => self.authors.cell(&self.view, self.seq, column)?,
        })
    }
}

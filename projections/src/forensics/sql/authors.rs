//! The columns that say who wrote a row's event.

use std::collections::BTreeMap;

use relive_log::Seq;

use super::table::{Cell, NULL};
use crate::error::Result;
use crate::forensics::audit::Turn;
use crate::store::View;

/// The turn of the last event that was asked about. Neighbours mostly have the same.
#[derive(Default)]
pub(super) struct Authors(Option<Turn>);

fn name_in<'t>(turn: &'t Turn, column: &str) -> Option<&'t str> {
    match column {
        "user" => Some(&turn.principal.user),
        "agent" => turn.principal.agent.as_deref(),
        _ => Some(turn.run.as_str()),
    }
}

impl Authors {
    fn turn(&mut self, view: &View<'_>, seq: Seq) -> Result<&Turn> {
        if self.0.as_ref().is_none_or(|it| !it.seqs.contains(&seq)) {
            self.0 = Some(Turn::at(view, seq)?);
        }
        Ok(self.0.as_ref().expect("it has just been found"))
    }

    /// The cell in `user`, `agent` or `run` for the event at `seq`.
    pub(super) fn cell(&mut self, view: &View<'_>, seq: Seq, column: &str) -> Result<Cell<'_>> {
        let turn = self.turn(view, seq)?;
        Ok(name_in(turn, column).map_or(NULL, Cell::from))
    }
}

/// Puts rows that are in the order of the log into that of these columns, as SQLite would. It sorts turns,
/// where SQLite would sort rows.
pub(super) fn sorted<T: Copy>(
    view: &View<'_>,
    rows: Vec<(Seq, T)>,
    columns: &[&str],
) -> Result<Vec<(Seq, T)>> {
    if columns.is_empty() {
        return Ok(rows);
    }
    let mut groups = BTreeMap::<Vec<Option<String>>, Vec<&[(Seq, T)]>>::new();
    let mut rest = &rows[..];
    while let Some(&(seq, _)) = rest.first() {
        let turn = Turn::at(view, seq)?;
        let count = rest.partition_point(|(seq, _)| turn.seqs.contains(seq));
        let names = columns.iter().map(|column| name_in(&turn, column));
        let key = names.map(|name| name.map(String::from)).collect();
        groups.entry(key).or_default().push(&rest[..count]);
        rest = &rest[count..];
    }
    Ok(Vec::from_iter(groups.into_values().flatten()).concat())
}

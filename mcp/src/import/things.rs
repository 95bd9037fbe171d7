//! Committing the things that an import read.

use relive_projections::text::{Fault, count};
use relive_projections::{Author, Change, Error, Event, Result, Store, Thing, View};

use super::Report;
use crate::Host;
use crate::limits::IMPORT_COMMIT_THINGS;

/// What the versions of an import give as their cause.
const CAUSE: &str = "import";

/// A thing, and where it was read.
pub(crate) struct Sourced {
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) thing: Thing,
    /// Who it is from, if not the importer.
    pub(crate) author: Option<Author>,
}

enum Fate {
    Added,
    Changed,
    Unchanged,
    /// The source is as it was at the last import, and the store has moved on since.
    Overtaken,
    /// What was imported of it has been erased, or has expired.
    Forgotten,
    Refused(Error),
}

pub(super) fn commit(
    host: &Host,
    store: &Store,
    author: &Author,
    things: &[Sourced],
    report: &mut Report,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<()> {
    let (mut done, mut overtaken, mut forgotten) = (0, 0, 0);
    for chunk in things.chunks(IMPORT_COMMIT_THINGS) {
        let (fates, problems) = host.write(store, author, None, |view, batch| {
            let fates = chunk.iter().map(|sourced| match decide(view, &sourced.thing) {
                Ok((fate, event)) => {
                    event.map(|event| batch.push_as(sourced.author.as_ref().unwrap_or(author), event));
                    Ok(fate)
                }
                Err(error @ Error::Invalid(_)) => Ok(Fate::Refused(error)),
                Err(error) => Err(error),
            });
            fates.collect::<Result<Vec<_>>>()
        })?;
        report.problems.extend(problems);
        for (fate, Sourced { file, line, thing, .. }) in fates.into_iter().zip(chunk) {
            match fate {
                // The counts are of entities, relations and messages.
                Fate::Added | Fate::Changed if matches!(thing, Thing::Schema(_)) => {
                    report
                        .warn(file, Fault::new("it is now the metamodel of this store, and governs every later write"));
                }
                Fate::Added | Fate::Changed | Fate::Unchanged
                    if matches!(thing, Thing::Schema(_) | Thing::Party(_) | Thing::Source(_)) => {}
                Fate::Added => report.added += 1,
                Fate::Changed => report.changed += 1,
                Fate::Unchanged => report.unchanged += 1,
                Fate::Overtaken => overtaken += 1,
                Fate::Forgotten => forgotten += 1,
                Fate::Refused(error) => {
                    let cause = format!("{error}; {}", error.hint());
                    report.skip(file, line.map_or_else(|| Fault::new(&cause), |line| Fault::at(line, &cause)));
                }
            }
        }
        done += chunk.len();
        progress(done as u64, things.len() as u64);
    }
    if forgotten > 0 {
        report.unchanged += forgotten;
        let cause = format!(
            "{} not brought back, having been erased from, or removed by compact --before",
            count(forgotten, "thing")
        );
        report.warn("the store", Fault::new(cause));
    }
    if overtaken > 0 {
        report.unchanged += overtaken;
        let cause = format!(
            "{} changed here since the last import, and not in the source; the store's were kept",
            count(overtaken, "thing")
        );
        report.warn("the store", Fault::new(cause));
    }
    Ok(())
}

fn decide(view: &View<'_>, thing: &Thing) -> Result<(Fate, Option<Event>)> {
    let Some(version) = view.put(thing.clone())? else { return Ok((Fate::Unchanged, None)) };
    for seq in view.changes(&thing.key())?.into_iter().rev() {
        let earlier = view.version(seq)?;
        let is_import = earlier.triggered_by.as_deref() == Some(CAUSE);
        if (earlier.erased && !earlier.expired) || (is_import && view.is_replaced(seq)?) {
            return Ok((Fate::Forgotten, None));
        } else if is_import {
            if earlier.thing == version.thing {
                return Ok((Fate::Overtaken, None));
            }
            break;
        }
    }
    let fate = if version.change == Change::Created { Fate::Added } else { Fate::Changed };
    let event = Event::from(version.triggered_by(CAUSE));
    event.check_size()?;
    Ok((fate, Some(event)))
}

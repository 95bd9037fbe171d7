//! Committing the things that an import read.

use relive_projections::text::{Fault, count, quote};
use relive_projections::{Author, Change, Error, Event, Result, Seq, Store, Thing, View};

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
    pub(crate) lacks: Lacks,
}

/// The parts of an entity or a relation that its source does not speak of. They stay as they are in the store.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lacks {
    pub(crate) body: bool,
    pub(crate) properties: bool,
}

impl Sourced {
    pub(crate) fn new(file: &str, line: Option<usize>, thing: Thing) -> Self {
        Self { file: file.into(), line, thing, author: None, lacks: Lacks::default() }
    }

    /// Its thing, with what it lacks from the version at `seq`.
    fn over(&self, view: &View<'_>, seq: Option<Seq>) -> Result<Thing> {
        let (mut thing, Lacks { body, properties }) = (self.thing.clone(), self.lacks);
        let stored = seq.filter(|_| body || properties).map(|seq| view.version(seq)).transpose()?;
        let (new, old) = match (&mut thing, stored.map(|version| version.thing)) {
            (Thing::Entity(new), Some(Thing::Entity(old))) => {
                ((&mut new.content, &mut new.properties), (old.content, old.properties))
            }
            (Thing::Relation(new), Some(Thing::Relation(old))) => {
                ((&mut new.content, &mut new.properties), (old.content, old.properties))
            }
            _ => return Ok(thing),
        };
        body.then(|| *new.0 = old.0);
        properties.then(|| *new.1 = old.1);
        Ok(thing)
    }
}

enum Fate {
    Added,
    Changed,
    /// It takes the place of a version that no import wrote.
    Replaced,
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
    let (mut done, mut replaced, mut overtaken, mut forgotten) = (0, Vec::new(), Vec::new(), 0);
    for chunk in things.chunks(IMPORT_COMMIT_THINGS) {
        let (fates, problems) = host.write(store, author, None, |view, batch| {
            let fates = chunk.iter().map(|sourced| match decide(view, sourced) {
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
                Fate::Added | Fate::Changed | Fate::Replaced if matches!(thing, Thing::Schema(_)) => {
                    report
                        .warn(file, Fault::new("it is now the metamodel of this store, and governs every later write"));
                }
                Fate::Added | Fate::Changed | Fate::Replaced | Fate::Unchanged
                    if matches!(thing, Thing::Schema(_) | Thing::Party(_) | Thing::Source(_)) => {}
                Fate::Added => report.added += 1,
                Fate::Changed => report.changed += 1,
                Fate::Unchanged => report.unchanged += 1,
                Fate::Replaced => replaced.push(thing),
                Fate::Overtaken => overtaken.push(thing),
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
    if !overtaken.is_empty() {
        report.unchanged += overtaken.len();
        let cause = format!(
            "{} changed here since the last import, and not in the source; the store's were kept: {}. \
             `relive history ID` shows the change, and `relive revert --seq` undoes it",
            count(overtaken.len(), "thing"),
            first_ids(&overtaken)
        );
        report.warn("the store", Fault::new(cause));
    }
    if !replaced.is_empty() {
        report.changed += replaced.len();
        let cause = format!(
            "the source has replaced {} written here: {}. To undo this import, revert the run {}",
            count(replaced.len(), "thing"),
            first_ids(&replaced),
            author.run
        );
        report.warn("the store", Fault::new(cause));
    }
    Ok(())
}

fn first_ids(things: &[&Thing]) -> String {
    const NAMED: usize = 8;
    let ids = things.iter().take(NAMED).map(|thing| quote(&thing.key().to_string()));
    ids.chain((things.len() > NAMED).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}

fn decide(view: &View<'_>, sourced: &Sourced) -> Result<(Fate, Option<Event>)> {
    let key = sourced.thing.key();
    let Some(version) = view.put(sourced.over(view, view.version_of(&key)?)?)? else {
        return Ok((Fate::Unchanged, None));
    };
    // The causes of the versions since the last import.
    let mut since: Vec<Option<String>> = Vec::new();
    for seq in view.changes(&key)?.into_iter().rev() {
        let earlier = view.version(seq)?;
        let is_import = earlier.triggered_by.as_deref() == Some(CAUSE);
        if (earlier.erased && !earlier.expired) || (is_import && view.is_replaced(seq)?) {
            return Ok((Fate::Forgotten, None));
        } else if is_import {
            let was_reverted = matches!(&since[..], [Some(cause)] if cause.starts_with("revert:"));
            if !was_reverted && earlier.thing == sourced.over(view, Some(seq))? {
                return Ok((Fate::Overtaken, None));
            }
            break;
        }
        since.push(earlier.triggered_by);
    }
    let fate = match version.change {
        Change::Created => Fate::Added,
        _ if since.is_empty() => Fate::Changed,
        _ => Fate::Replaced,
    };
    let event = Event::from(version.triggered_by(CAUSE));
    event.check_size()?;
    Ok((fate, Some(event)))
}

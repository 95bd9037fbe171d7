//! The two-way mirror between a store and the markdown project that it sits in.
//!
//! One process at a time makes a [pass](pass::Pass), which compares three things for each key: its file, what the
//! journal says was last mirrored, and the head.
//!
//! | The file | The head | What happens |
//! |---|---|---|
//! | As last mirrored | As last mirrored | Nothing |
//! | As last mirrored | Moved | The file is written, or removed |
//! | Changed, and says what the head says | Any | Nothing |
//! | Changed, or gone | As last mirrored | The change becomes an event |
//! | Changed, or gone | Moved | The same, and a conflict is reported. Both versions are in the log |
//! | Empty, unparsable or unmerged | Any | It is reported, and never overwritten |
//!
//! An event is synced before its file is written, and a file before the journal says so. After a crash between any two,
//! the next pass finds one of the rows above.

mod audit;
mod disk;
mod journal;
mod pass;
mod watch;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use relive_projections::forget::Secret;
use relive_projections::schema::ROOT_FILE;
use relive_projections::{Author, Batch, Error, Key, Result, Seq, Store, View};

use journal::Journal;
use pass::{Pass, Scope};
pub(crate) use watch::Watcher;

use crate::import::{Problem, Report};

/// How often a write looks at the files that it would touch. Each look can change which those are.
const REHEARSALS: usize = 4;

/// How closely a scan looks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scan {
    /// It reads the files whose size or times have changed.
    Quick,
    /// It reads every file, and so repeats every warning.
    Thorough,
    /// It also accepts the loss of over half the files.
    Forced,
}

pub(crate) struct Mirror {
    root: PathBuf,
    journal: Mutex<Journal>,
    /// The store that was last scanned, and what was found wrong.
    scanned: Mutex<Option<(PathBuf, Vec<Problem>)>>,
    /// The last commit that any process made from files, as far as this one knows.
    pub(crate) imported: tokio::sync::watch::Sender<Seq>,
}

impl Mirror {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.into(), journal: Mutex::default(), scanned: Mutex::default(), imported: Default::default() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A project can gain or lose its metamodel while a server runs.
    pub(crate) fn is_on(&self) -> bool {
        self.root.join(ROOT_FILE).is_file()
    }

    fn pass<T>(&self, store: &Store, work: impl FnOnce(&mut Pass<'_>) -> Result<T>) -> Result<(T, Report)> {
        let (journal, folder) = (&mut *self.journal.lock(), store.folder().join("mirror"));
        let _held = disk::lock(&folder)?;
        journal.catch_up(&folder, store)?;
        let mut pass = Pass::new(&self.root, store, journal);
        let (done, report) = (work(&mut pass)?, pass.report);
        self.imported.send_if_modified(|seq| std::mem::replace(seq, journal.imported) != *seq);
        Ok((done, report))
    }

    /// Brings every file and the head into line.
    pub(crate) fn scan(&self, store: &Store, scan: Scan) -> Result<Report> {
        self.pass(store, |pass| pass.run(Scope::All(scan))).map(|(_, report)| report).inspect(|report| {
            *self.scanned.lock() = Some((store.folder().into(), report.problems.clone()));
        })
    }

    /// Scans, and says on standard error what is newly wrong. With `once`, does nothing if this store has been scanned.
    pub(crate) fn scan_aloud(&self, store: &Store, once: bool) {
        let scanned = &mut *self.scanned.lock();
        if once && scanned.as_ref().is_some_and(|(folder, _)| folder == store.folder()) {
            return;
        }
        let problems = match self.pass(store, |pass| pass.run(Scope::All(Scan::Quick))) {
            Ok((_, report)) => report.problems,
            Err(error) => vec![Problem::of_error("the project's files", &error)],
        };
        let known: std::collections::HashSet<_> = scanned.iter().flat_map(|(_, problems)| problems).collect();
        problems.iter().filter(|problem| !known.contains(problem)).for_each(crate::host::warn);
        *scanned = Some((store.folder().into(), problems));
    }

    /// Erases a text from the audit files.
    pub(crate) fn erase(&self, store: &Store, secret: &Secret) -> Result<()> {
        self.pass(store, |_| audit::erase(&self.root, secret)).map(drop)
    }

    /// What the last scan could not take in.
    pub(crate) fn skipped(&self) -> Vec<Problem> {
        self.scanned
            .lock()
            .iter()
            .flat_map(|(_, problems)| problems)
            .filter(|problem| problem.skipped)
            .cloned()
            .collect()
    }

    /// Takes in the files that `decide` and `target` touch, commits, and writes the result out. Also gives what the
    /// writer should know of those files.
    pub(crate) fn write<T>(
        &self,
        store: &Store,
        author: &Author,
        target: Option<&Key>,
        mut decide: impl FnMut(&View<'_>, &mut Batch<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Problem>)> {
        let written = self.pass(store, |pass| {
            let (mut written, mut touched) = (Vec::new(), Vec::new());
            for _ in 0..REHEARSALS {
                written = store.rehearse::<_, Error>(author, &mut decide).unwrap_or_default();
                touched = written.iter().chain(target).cloned().collect();
                if !pass.run(Scope::Keys(&touched))? {
                    break;
                }
            }
            if pass.report.problems.iter().any(|problem| problem.skipped) {
                written.iter().try_for_each(|key| pass.check_free(key))?;
            }
            let decided = store.write(author, &mut decide)?;
            if let Err(error) = pass.run(Scope::Keys(&touched)) {
                pass.report.problems.push(Problem::of_error("the write is stored, and its file will follow", &error));
            }
            Ok(decided)
        });
        written.map(|(decided, mut report)| {
            report.problems.sort();
            report.problems.dedup();
            (decided, report.problems)
        })
    }
}

//! Hearing that a project's files have changed. Which ones is left to the scan that follows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use relive_projections::schema::{Metamodel, ROOT_FILE};

use crate::limits::{DEBOUNCE, LONGEST_BURST, POLL_INTERVAL};
use crate::project::{ENTITIES, RELATIONS};

/// These are watched with all that is under them.
const TREES: [&str; 4] = [ENTITIES, RELATIONS, "templates", "validations"];

pub(crate) struct Watcher {
    root: PathBuf,
    /// `None` where the system has no watches to give, and the files are polled.
    system: Option<RecommendedWatcher>,
    changes: Receiver<PathBuf>,
    /// The metamodel's files.
    sources: BTreeSet<PathBuf>,
    scanned: Instant,
}

impl Watcher {
    pub(crate) fn new(root: &Path) -> Self {
        let ((sender, changes), whole) = (mpsc::channel(), root.to_owned());
        let hear = move |event: notify::Result<Event>| match event {
            Ok(event) if matches!(event.kind, EventKind::Access(_)) => {}
            Ok(event) if !event.need_rescan() => event.paths.into_iter().for_each(|path| drop(sender.send(path))),
            _ => drop(sender.send(whole.join(ROOT_FILE))),
        };
        let (system, sources) = (notify::recommended_watcher(hear).ok(), BTreeSet::new());
        Self { root: root.into(), system, changes, sources, scanned: Instant::now() }
    }

    /// Watches what exists now. Call it before each scan, so that nothing falls between the two, and says whether it
    /// found more to watch.
    pub(crate) fn renew(&mut self, model: Option<&Metamodel>) -> bool {
        let known = self.sources.len();
        self.sources.extend(model.iter().flat_map(|model| model.source.files.keys()).map(|path| self.root.join(path)));
        let trees = TREES.map(|name| self.root.join(name));
        let folders = self.sources.iter().filter_map(|file| file.parent()).chain([&*self.root]);
        let flat: BTreeSet<_> = folders.filter(|folder| !trees.iter().any(|tree| folder.starts_with(tree))).collect();
        let wanted = flat.into_iter().map(|folder| (folder, RecursiveMode::NonRecursive));
        let mut wanted = wanted
            .chain(trees.iter().map(|tree| (&**tree, RecursiveMode::Recursive)))
            .filter(|(folder, _)| folder.is_dir());
        // A folder may go again before it is watched.
        self.system
            .take_if(|system| wanted.any(|(folder, mode)| system.watch(folder, mode).is_err() && folder.is_dir()));
        self.scanned = Instant::now();
        self.sources.len() > known
    }

    /// Waits up to `patience` for a change, and then until the files have been quiet. While the project `is_broken`, its
    /// mend may be in a file that nothing watches, so it is polled too.
    pub(crate) fn has_changed(&self, patience: Duration, is_broken: bool) -> bool {
        if !self.hears(patience) {
            return (self.system.is_none() || is_broken) && self.scanned.elapsed() > POLL_INTERVAL;
        }
        let started = Instant::now();
        while started.elapsed() < LONGEST_BURST && self.hears(DEBOUNCE) {}
        true
    }

    fn hears(&self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let mut paths =
            std::iter::from_fn(|| self.changes.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok());
        paths.any(|path| self.matters(&path)) || {
            std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
            false
        }
    }

    fn matters(&self, path: &Path) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_in_tree = TREES.iter().any(|tree| path.starts_with(self.root.join(tree)));
        (is_in_tree && !is_hidden)
            || path.ends_with(ROOT_FILE)
            || self.sources.iter().any(|file| file.starts_with(path))
    }
}

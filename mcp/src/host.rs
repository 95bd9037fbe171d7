//! A store at work: it is opened when a call needs it, and kept in step with the files of its project.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use relive_projections::search::Embedder;
use relive_projections::{Author, Batch, Error, Key, Options, Result, Seq, Store, View, access};
use serde_json::Value;

use crate::embeddings::Embeddings;
use crate::import::{Problem, Report};
use crate::mirror::Mirror;
use crate::place::STORE;
use crate::{Caller, Place, Reply, Scan, catalogue};

/// Runs tool calls against the store at one place. Share one between threads.
pub struct Host {
    place: Place,
    store: Mutex<Option<Arc<Store>>>,
    mirror: Mirror,
    embeddings: Embeddings,
    /// Whether it will live long enough to work in the background.
    pub(crate) is_serving: AtomicBool,
    pub(crate) backlog: crate::backlog::Backlog,
    pub(crate) standing: Mutex<crate::cluster::Standing>,
    /// How often each tool has been called, and whether that failed.
    pub(crate) calls: Mutex<std::collections::BTreeMap<(&'static str, bool), u64>>,
}

impl Host {
    /// Touches no file, so that a server can answer its handshake at once.
    pub fn new(place: Place) -> Self {
        let (mirror, (store, embeddings, is_serving, backlog, standing, calls)) =
            (Mirror::new(place.folder.parent().unwrap_or(&place.folder)), Default::default());
        Self { place, store, mirror, embeddings, is_serving, backlog, standing, calls }
    }

    /// The same host, with this embedding model whatever the environment says.
    #[must_use]
    pub fn with_embeddings(mut self, source: crate::embeddings::Source) -> Self {
        self.embeddings.1 = Some(source);
        self
    }

    /// Where its store is.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Calls a tool, and records the call as a step. A failure is a reply too.
    pub fn call(&self, caller: &Caller, tool: &str, arguments: Value) -> Reply {
        let stamp =
            caller.request.as_ref().map(|id| access::Request::new(&caller.author.principal.user, id, tool, &arguments));
        let reply = match stamp {
            None => catalogue::call(self, caller, tool, arguments),
            Some(Ok(stamp)) => catalogue::call(self, &Caller { stamp: Some(stamp), ..caller.clone() }, tool, arguments),
            Some(Err(error)) => Reply::failure(&error),
        };
        *self
            .calls
            .lock()
            .entry((crate::Tool::named(tool).map_or("unknown", |it| it.name), reply.failed))
            .or_default() += 1;
        reply
    }

    /// The store, which must exist.
    pub fn store(&self) -> Result<Arc<Store>> {
        self.open(|| Store::open(&self.place.folder, options()))
    }

    /// The store, which is made if there is none.
    pub fn store_or_create(&self) -> Result<Arc<Store>> {
        self.open(|| Store::open_or_create(&self.place.folder, options()))
    }

    /// The store, or while there is none, a throwaway one that stands in for it.
    pub fn store_or_scratch(&self) -> Result<Arc<Store>> {
        if self.place.exists() {
            return self.store();
        }
        let held = &mut *self.store.lock();
        match held.as_ref().filter(|store| store.is_scratch()) {
            Some(scratch) => Ok(scratch.clone()),
            None => Ok(held.insert(Arc::new(Store::scratch()?)).clone()),
        }
    }

    fn open(&self, open: impl FnOnce() -> Result<Store>) -> Result<Arc<Store>> {
        let held = &mut *self.store.lock();
        // A store whose files were replaced or deleted under it must not go on taking writes.
        let is_current = |store: &&Arc<Store>| {
            !store.is_scratch() && !matches!(store.log().head(), Err(relive_log::Error::Rewound { .. }))
        };
        match held.as_ref().filter(is_current) {
            Some(store) => Ok(store.clone()),
            None => Ok(held.insert(Arc::new(open()?)).clone()),
        }
    }

    pub(crate) fn opened(&self) -> Option<Arc<Store>> {
        self.store.lock().clone().filter(|store| !store.is_scratch())
    }

    /// Saves what makes the next start faster. The cache is disposable, so a failure to write it is no error.
    pub fn save_cache(&self) {
        if let Some(store) = self.opened() {
            store.save_cache().ok();
        }
    }

    /// The embedding model, or why there is none now. A server starts to fetch one that is missing.
    pub fn embedder(&self) -> Result<Arc<dyn Embedder>, String> {
        self.embeddings.get(self.is_serving.load(Ordering::Relaxed))
    }

    /// Where `scripts/` and `output/` are: in the project, or for a store that has none, in the store's own folder.
    pub(crate) fn project_folder(&self) -> &Path {
        if self.is_mirrored() || self.place.folder.ends_with(STORE) { self.mirror.root() } else { &self.place.folder }
    }

    pub(crate) fn mirror(&self) -> Option<&Mirror> {
        Some(&self.mirror).filter(|mirror| mirror.is_on())
    }

    /// Whether its store sits beside a `metamodel.yaml`, and so mirrors that project's files.
    pub fn is_mirrored(&self) -> bool {
        self.mirror.is_on()
    }

    /// The store, once it has taken in the edits that were made to a project's files while nothing ran. If there is none,
    /// `creates` makes one, and otherwise a throwaway one stands in.
    pub fn ready(&self, creates: bool) -> Result<Arc<Store>> {
        let store = if creates { self.store_or_create() } else { self.store_or_scratch() }?;
        self.mirror().into_iter().for_each(|mirror| mirror.scan_aloud(&store, true));
        Ok(store)
    }

    /// Brings a mirrored project's files and its store into line. Elsewhere it does nothing.
    pub fn scan(&self, store: &Store, scan: Scan) -> Result<Report> {
        self.mirror().map_or(Ok(Report::default()), |mirror| mirror.scan(store, scan))
    }

    /// The files that the last scan could not take in.
    pub(crate) fn skipped_files(&self) -> Vec<Problem> {
        self.mirror().map(Mirror::skipped).unwrap_or_default()
    }

    /// The ids of the entities among those files.
    pub(crate) fn skipped_ids(&self) -> Vec<String> {
        let id = |Problem { file, .. }| {
            Some(file.strip_prefix(crate::project::ENTITIES)?.strip_suffix(".md")?.rsplit_once('/')?.1.to_owned())
        };
        self.skipped_files().into_iter().filter_map(id).collect()
    }

    /// Refuses if this is a project whose metamodel has never been sound, since its files cannot be understood.
    pub fn check_metamodel(&self, view: &View<'_>) -> Result<()> {
        match self.skipped_files().first() {
            Some(Problem { file, line, cause, .. }) if view.version_of(&Key::Schema)?.is_none() => {
                let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
                Err(Error::invalid(format!("{file}{line}: {cause}"), "the project cannot be read until that is mended"))
            }
            _ => Ok(()),
        }
    }

    /// Tells of each commit that is made from a project's files.
    pub(crate) fn file_changes(&self) -> tokio::sync::watch::Receiver<Seq> {
        self.mirror.imported.subscribe()
    }

    /// [`Store::write`], keeping a mirrored project's files in step. `target` is a thing that the decision depends on.
    pub(crate) fn write<T>(
        &self,
        store: &Store,
        author: &Author,
        target: Option<&Key>,
        decide: impl FnMut(&View<'_>, &mut Batch<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Problem>)> {
        match self.mirror() {
            Some(mirror) => mirror.write(store, author, target, decide),
            None => store.write(author, decide).map(|decided| (decided, Vec::new())),
        }
    }
}

/// Says on standard error what no caller is waiting to hear. Control characters could restyle a terminal.
pub(crate) fn warn(message: impl std::fmt::Display) {
    writeln!(std::io::stderr(), "warning: {}", message.to_string().replace(char::is_control, " ")).ok();
}

fn options() -> Options {
    let mut options = Options::default();
    options.on_torn_tail = Arc::new(|tail| warn(tail));
    options.connector = Some(crate::cluster::connector());
    options
}

/// Whether the same call on the same log would fail in the same way.
pub(crate) fn is_repeatable(error: &Error) -> bool {
    matches!(error, Error::NotFound(_) | Error::Conflict(_) | Error::Invalid(_))
}

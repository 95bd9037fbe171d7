//! A store at work: it is opened when a call needs it, and kept in order while a server runs.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use parking_lot::Mutex;
use relive_projections::{Error, Options, Result, Store};
use serde_json::Value;

use crate::limits::{CACHE_INTERVAL, UPKEEP_INTERVAL};
use crate::{Caller, Place, Reply, catalogue};

/// Runs tool calls against the store at one place. Share one between threads.
pub struct Host {
    place: Place,
    store: Mutex<Option<Arc<Store>>>,
}

impl Host {
    /// Touches no file, so that a server can answer its handshake at once.
    pub fn new(place: Place) -> Self {
        Self { place, store: Mutex::default() }
    }

    /// Where its store is.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Calls a tool, and records the call as a step. A failure is a reply too.
    pub fn call(&self, caller: &Caller, tool: &str, arguments: Value) -> Reply {
        catalogue::call(self, caller, tool, arguments)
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

    fn opened(&self) -> Option<Arc<Store>> {
        self.store.lock().clone().filter(|store| !store.is_scratch())
    }

    /// Saves what makes the next start faster. The cache is disposable, so a failure to write it is no error.
    pub fn save_cache(&self) {
        if let Some(store) = self.opened() {
            store.save_cache().ok();
        }
    }

    /// Runs `serve`, and meanwhile syncs the steps of reads and keeps the cache warm. Syncs once more at the end.
    pub(crate) fn with_upkeep<T>(self: &Arc<Self>, serve: impl FnOnce() -> T) -> Result<T> {
        let (_syncing, _warming) = (self.every_interval(Self::sync), self.every_interval(Self::warmer()));
        let served = serve();
        self.opened().map(|store| store.durable_head()).transpose()?;
        self.save_cache();
        Ok(served)
    }

    /// Runs `task` on a thread of its own until what is returned is dropped. An exit does not wait for it.
    fn every_interval(self: &Arc<Self>, mut task: impl FnMut(&Self) + Send + 'static) -> mpsc::Sender<()> {
        let (host, (running, stop)) = (self.clone(), mpsc::channel());
        std::thread::spawn(move || {
            task(&host);
            while stop.recv_timeout(UPKEEP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                task(&host);
            }
        });
        running
    }

    /// A failure here is met again, and reported, by the next write.
    fn sync(&self) {
        if let Some(store) = self.opened() {
            store.durable_head().ok();
        }
    }

    /// Warms the cache at the start, and then when the log has moved and come to rest.
    fn warmer() -> impl FnMut(&Self) + Send {
        let (mut seen, mut warmed, mut since) = (None, None, Instant::now());
        move |host| {
            let Ok(store) = host.store() else { return };
            let head = store.log().head().ok();
            if head != warmed && (warmed.is_none() || head == seen || since.elapsed() > CACHE_INTERVAL) {
                store.warm_cache().ok();
                (warmed, since) = (head, Instant::now());
            }
            seen = head;
        }
    }
}

fn options() -> Options {
    let mut options = Options::default();
    options.on_torn_tail = Arc::new(|tail| eprintln!("warning: {tail}"));
    options
}

/// Whether the same call on the same log would fail in the same way.
pub(crate) fn is_repeatable(error: &Error) -> bool {
    matches!(error, Error::NotFound(_) | Error::Conflict(_) | Error::Invalid(_))
}

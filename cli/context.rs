//! What commands share: the store that they work on, who is running them, and the position that they read.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use relive_mcp::{Host, Place, fresh_run, os_user};
use relive_projections::{Author, Channel, Error, Micros, Principal, Result, RunId, Store, View, When};

pub(crate) struct Context {
    store: Option<PathBuf>,
    /// Where the search for a store starts.
    start: PathBuf,
    host: OnceCell<Arc<Host>>,
}

impl Context {
    pub(crate) fn new(store: Option<PathBuf>, project: Option<PathBuf>) -> Self {
        Self { store, start: project.unwrap_or_else(|| ".".into()), host: OnceCell::new() }
    }

    /// The place that `--store` names, if it was given.
    pub(crate) fn given_place(&self) -> Result<Option<Place>> {
        self.store.as_ref().map(Place::at).transpose()
    }

    pub(crate) fn place(&self) -> Result<Place> {
        self.given_place()?.map_or_else(|| Place::find(&self.start), Ok)
    }

    pub(crate) fn host(&self) -> Result<&Arc<Host>> {
        match self.host.get() {
            Some(host) => Ok(host),
            None => self.place().map(|place| self.host.get_or_init(|| Arc::new(Host::new(place)))),
        }
    }

    /// The store, which must exist, with the edits to its project's files taken in.
    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        self.untouched_store()?;
        self.host()?.ready(false)
    }

    /// Like [`Context::store`], but a project that has no store is read from its files.
    pub(crate) fn store_or_project(&self) -> Result<Arc<Store>> {
        let host = self.host()?;
        let store = if host.is_mirrored() { host.ready(false) } else { self.store() }?;
        host.check_metamodel(&store.view()?)?;
        Ok(store)
    }

    /// The store as it is, which must exist.
    pub(crate) fn untouched_store(&self) -> Result<Arc<Store>> {
        let host = self.host()?;
        let Place { folder, reason, .. } = host.place();
        host.store().map_err(|error| match error {
            Error::Log(relive_log::Error::NotFound { .. }) => {
                Error::not_found(format!("there is no store at {} ({reason})", folder.display()), error.hint())
            }
            error => error,
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(host) = self.host.get() {
            host.save_cache();
        }
    }
}

pub(crate) fn parse_when(text: &str) -> Result<When, String> {
    text.parse().map_err(|error: Error| error.hint().to_owned())
}

#[derive(Args)]
pub(crate) struct At {
    /// Read the past: a seq, a time (2026-03-01, yesterday, 2h ago; UTC) or RUN:STEP
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    at: Option<When>,
}

impl At {
    pub(crate) fn is_given(&self) -> bool {
        self.at.is_some()
    }

    pub(crate) fn view<'s>(&self, store: &'s Store) -> Result<View<'s>> {
        let head = store.view()?;
        self.at.as_ref().map_or(Ok(head), |when| when.resolve(&head, Micros::now()))
    }
}

#[derive(Args)]
pub(crate) struct Identity {
    /// The run to record under [default: a new one]
    #[arg(long, env = "RELIVE_RUN", hide_env_values = true)]
    run: Option<String>,

    /// The agent's name in the audit
    #[arg(long)]
    agent: Option<String>,
}

impl Identity {
    /// A run that is not named gets a name that starts with `prefix`.
    pub(crate) fn author(&self, channel: Channel, prefix: &str) -> Result<Author> {
        let run =
            self.run.as_deref().filter(|run| !run.is_empty()).map_or_else(|| Ok(fresh_run(prefix)), RunId::new)?;
        Ok(Author::new(Principal::new(&os_user(), channel, self.agent.as_deref())?, run))
    }
}

/// The person at the command line, in a run whose name starts with `prefix`.
pub(crate) fn person(prefix: &str) -> Result<Author> {
    Author::local(&os_user(), fresh_run(prefix).as_str())
}

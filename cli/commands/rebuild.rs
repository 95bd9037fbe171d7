//! `relive rebuild`

use relive_projections::{Options, Result, Store};
use serde_json::json;

use crate::output::{BAD, GOOD, PLAIN, progress};
use crate::{Context, Exit, Output};

/// Rebuild cache/ from the log
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  relive rebuild\n  relive rebuild --check")]
pub(crate) struct Rebuild {
    /// Change nothing: compare the live state with one folded from the log alone
    #[arg(long)]
    check: bool,
}

impl Rebuild {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let mut store = Store::open(context.untouched_store()?.folder(), Options::default())?;
        if !self.check {
            store.clear_cache()?;
            store.fill_cache(&mut progress("rebuilding"))?;
        }
        let view = store.view()?;
        let digest = view.state_digest()?;
        let mut folded = digest.clone();
        if self.check {
            let bare = Store::open(store.folder(), Options::default())?.without_cache();
            folded = bare.view()?.at(view.position())?.state_digest()?;
        }
        let ok = digest == folded;
        if !out.as_json(&json!({"ok": ok, "seq": view.position(), "state_digest": folded, "live_digest": digest})) {
            let (style, verdict) = match (self.check, ok) {
                (false, _) => (GOOD, "rebuilt: "),
                (_, true) => (GOOD, "ok: "),
                (_, false) => (BAD, "the cache disagrees with the log, and `relive rebuild` mends that: "),
            };
            out.styled(&[
                (style, &verdict),
                (PLAIN, &format!("the state at seq {} has the digest {folded}", view.position())),
            ]);
        }
        Ok(Exit::fine_if(ok))
    }
}

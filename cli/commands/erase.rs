//! `relive erase`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use relive_mcp::erase::{BEYOND_REACH, erase};
use relive_projections::forget::{Forgetting, Secret, Target};
use relive_projections::limits::MAX_SECRET_BYTES;
use relive_projections::text::{count, decode, quote};
use relive_projections::{Error, Result, View, runs};
use serde_json::json;

use crate::context::person;
use crate::output::{BAD, confirm, progress, warn};
use crate::{Context, Exit, Output};

/// Remove a thing, a run or a text from the whole history, for good. The log still verifies
#[derive(clap::Args)]
#[command(override_usage = "relive erase [OPTIONS] <ID|--match-file <FILE>>")]
#[command(
    after_help = "Examples:\n  relive erase note:7 --dry-run\n  relive erase conversation:3\n  relive erase --match-file leaked-key.txt\n\nIt exits with 1 if a copy remains in the store or its project."
)]
pub(crate) struct Erase {
    /// A thing or a run, as `show` or `runs` names it
    #[arg(required_unless_present = "match_file")]
    id: Option<String>,

    /// Which is meant, if a thing and a run have the same name
    #[arg(long, requires = "id")]
    kind: Option<Kind>,

    /// Replace the text in this file with [erased] wherever it occurs; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "id")]
    match_file: Option<PathBuf>,

    /// Say how much it would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Thing,
    Run,
}

fn secret(path: &Path) -> Result<Secret> {
    let mut bytes = Vec::new();
    let source: io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        std::fs::File::open(path).map(|it| Box::new(it) as _)
    };
    source
        .and_then(|it| it.take(8 * MAX_SECRET_BYTES as u64).read_to_end(&mut bytes))
        .map_err(Error::io("read", path))?;
    let (text, warning) =
        decode(&bytes).map_err(|fault| Error::invalid(format!("{}: {fault}", path.display()), "save it as UTF-8"))?;
    warning.into_iter().for_each(warn);
    Secret::new(text.trim())
}

impl Erase {
    fn target(&self, view: &View<'_>) -> Result<Target> {
        let Some(id) = self.id.as_deref() else {
            return secret(self.match_file.as_deref().unwrap_or(Path::new("-"))).map(Target::Text);
        };
        let (thing, run) =
            (view.key_of(id).map(Target::Thing), runs::run(view, id).map(|run| Target::Run(run.id.to_string())));
        match (self.kind, thing, run) {
            (None, Ok(_), Ok(_)) => Err(Error::invalid(
                format!("{} is both a thing and a run", quote(id)),
                "pass --kind thing or --kind run",
            )),
            (Some(Kind::Run), _, run) | (None, Err(_), run @ Ok(_)) => run,
            (_, Err(error @ Error::NotFound(_)), _) => Err(Error::not_found(
                error.to_string(),
                format!(
                    "{} (to erase a text wherever it occurs, put it in a file and pass --match-file)",
                    error.hint()
                ),
            )),
            (_, thing, _) => thing,
        }
    }

    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let store = context.store()?;
        let target = self.target(&store.view()?)?;
        let mut plan = Forgetting::plan(&store.view()?, &target)?;
        let what = match &target {
            Target::Thing(key) => format!("{key}, with what is part of it and the text of the steps that served it"),
            Target::Run(run) => format!("what run {run} asked and was told, and not what it wrote"),
            _ => "the text".into(),
        };
        if let Target::Text(secret) = &target
            && secret.has_lines()
        {
            warn("the lines of the file are one text, and a line that occurs alone stays; give each text its own file");
        }
        let (mut json, mut left) = (json!({"dry_run": self.dry_run}), Vec::new());
        let log = if self.dry_run {
            plan.estimate(progress("estimating"))?
        } else {
            confirm(self.yes, &format!("This erases {what}: {}.", plan.account().amount()))?;
            let done = erase(context.host()?, &store, &person("erase")?, &target, &mut plan, progress("erasing"))?;
            done.problems.iter().for_each(warn);
            left.extend(
                (done.events_left > 0)
                    .then(|| format!("{} written meanwhile; erase it again", count(done.events_left, "event"))),
            );
            left.extend(done.files_left.iter().map(|file| format!("{}; edit or delete it by hand", file.display())));
            done.log
        };
        let (account, mut beyond) = (plan.account(), Vec::from(BEYOND_REACH.map(String::from)));
        beyond.extend(super::cluster::remaining_copies(&store)?);
        json["beyond_reach"] = json!(beyond);
        (json["ok"], json["remaining"]) = (left.is_empty().into(), json!(left));
        (json["events"], json["versions"], json["steps"]) =
            (account.events().into(), account.versions.into(), account.steps.into());
        (json["bytes_before"], json["bytes_after"]) = (log.bytes_before.into(), log.bytes_after.into());
        if !out.as_json(&json) {
            match account.events() {
                0 => out.line("No event holds it."),
                _ => out.line(format!(
                    "{} {what}: {}.",
                    if self.dry_run { "Would erase" } else { "Erased" },
                    account.amount()
                )),
            }
            left.iter().for_each(|left| out.styled(&[(BAD, &format!("Still in {left}"))]));
            if left.is_empty() && !self.dry_run {
                out.line("A second scan of the store found no copy.");
            }
            out.line("Beyond its reach:");
            beyond.iter().for_each(|place| out.block(place));
        }
        Ok(Exit::fine_if(left.is_empty()))
    }
}

//! Erasure beyond the log: a project's files follow, and then everything is searched again.

use std::fs;
use std::path::{Path, PathBuf};

use relive_log::Compaction;
use relive_projections::forget::{Forgetting, Secret, Target};
use relive_projections::{Author, Result, Store};

use crate::import::Problem;
use crate::limits::MAX_FILE_BYTES;
use crate::{Host, Scan};

/// The copies that no command can reach.
pub const BEYOND_REACH: [&str; 4] = [
    "backups and exports made before now (`relive backup` to the same folder erases it there)",
    "git history, and other clones of a mirrored project, with their audit files",
    "source transcripts and other files that were imported",
    "what agents and their model providers were shown, and the disk's own free blocks",
];

/// What an erasure did, and what it found afterwards.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Erased {
    /// What became of the log.
    pub log: Compaction,
    /// How many events hold it all the same, having been written since.
    pub events_left: usize,
    /// The files in the store or its project that still hold it.
    pub files_left: Vec<PathBuf>,
    /// The project's files that could not be brought into line.
    pub problems: Vec<Problem>,
}

/// Carries out `plan`, which is for `target`.
pub fn erase(
    host: &Host,
    store: &Store,
    author: &Author,
    target: &Target,
    plan: &mut Forgetting<'_>,
    progress: impl FnMut(u64, u64),
) -> Result<Erased> {
    let log = plan.carry_out(author, progress)?;
    let mut problems = host.scan(store, Scan::Quick)?.problems;
    problems.retain(|problem| problem.skipped);
    let mut files_left = Vec::new();
    if let Target::Text(secret) = target {
        host.mirror().map_or(Ok(()), |mirror| mirror.erase(store, secret))?;
        search(store.folder(), secret, &mut files_left);
        let mirrored = ["metamodel.yaml", "entities", "relations", "templates", "validations", ".rela"];
        for name in mirrored.into_iter().filter(|_| host.is_mirrored()).chain(["scripts", "output"]) {
            search(&host.project_folder().join(name), secret, &mut files_left);
        }
    } else if let Target::Thing(key) = target {
        // A file that cannot be read is never overwritten or deleted.
        let id = format!("--{key}--");
        let is_its = |file: &PathBuf| format!("--{}--", file.file_stem().unwrap_or_default().display()).contains(&id);
        files_left.extend(problems.iter().map(|problem| host.project_folder().join(&problem.file)).filter(is_its));
    }
    files_left.sort();
    files_left.dedup();
    Ok(Erased { log, events_left: Forgetting::plan(&store.view()?, target)?.account().events(), files_left, problems })
}

fn search(path: &Path, secret: &Secret, found: &mut Vec<PathBuf>) {
    let Ok(stat) = path.symlink_metadata() else { return };
    // Segments have been searched as events. Their hashes, like an index's numbers, can spell any short text by chance.
    let is_binary = path.ends_with("cache") || path.extension().is_some_and(|it| it == "seg" || it == "pack");
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if is_binary {
    } else if stat.is_dir() {
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| search(&entry.path(), secret, found));
    } else if stat.is_file()
        && (secret.is_in(name)
            || (stat.len() <= 64 * MAX_FILE_BYTES && fs::read(path).is_ok_and(|it| secret.is_in(&it))))
    {
        found.push(path.into());
    }
}

//! Reading a project's files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use relive_projections::graph::Triple;
use relive_projections::text::{self, Fault};
use relive_projections::{Error, Result, Thing};

use super::{ENTITIES, RELATIONS, page};
use crate::import::{Report, Sourced};
use crate::limits::MAX_FILE_BYTES;
use crate::place::METAMODEL;

/// `folder`, if it is a project.
pub(crate) fn root_of(folder: &Path) -> Option<PathBuf> {
    [ENTITIES, RELATIONS, METAMODEL].iter().any(|name| folder.join(name).exists()).then(|| folder.into())
}

/// A file's text in whatever encoding it has, with a warning if that had to be guessed.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<(String, Option<Fault>), Fault> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| Fault::new(cause.to_string()))?;
    if bytes.len() as u64 > limit {
        return Err(Fault::new(format!("it is over {} MiB; split it", limit >> 20)));
    }
    text::decode(&bytes).map(|(text, warning)| (text.into_owned(), warning))
}

/// The names in a folder that are not hidden, in order. A missing folder is empty, and any other failure ends the scan.
fn names(folder: &Path) -> Result<Vec<String>> {
    let listed = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let listed =
        listed.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(Vec::new()) } else { Err(cause) });
    let listed = listed.map_err(Error::io("list", folder))?;
    let mut names: Vec<_> =
        listed.iter().map(|name| name.to_string_lossy().into_owned()).filter(|name| !name.starts_with('.')).collect();
    names.sort();
    Ok(names)
}

/// Every entity and relation of the project at `root`.
pub(crate) fn read(root: &Path, report: &mut Report) -> Result<Vec<Sourced>> {
    let mut files = Vec::new();
    for folder in names(&root.join(ENTITIES))? {
        let folder = format!("{ENTITIES}/{folder}");
        match root.join(&folder).is_dir() {
            true => files.extend(names(&root.join(&folder))?.into_iter().map(|name| format!("{folder}/{name}"))),
            false => report.skip(&folder, Fault::new("it is not in the folder of a type; move it into one")),
        }
    }
    files.extend(names(&root.join(RELATIONS))?.into_iter().map(|name| format!("{RELATIONS}/{name}")));

    let mut things = IndexMap::new();
    for file in files {
        let mut warnings = Vec::new();
        match read_file(root, &file, &mut warnings) {
            Ok(thing) => {
                warnings.into_iter().for_each(|warning| report.warn(&file, warning));
                let cause = format!("{file} has the same id, and the later folder wins; rename one");
                if let Some(earlier) = things.insert(thing.key(), Sourced { file, line: None, thing }) {
                    report.skip(&earlier.file, Fault::new(cause));
                }
            }
            Err(fault) => report.skip(&file, fault),
        }
    }
    Ok(things.into_values().collect())
}

fn read_file(root: &Path, file: &str, warnings: &mut Vec<Fault>) -> Result<Thing, Fault> {
    let name = file.rsplit('/').next().unwrap_or(file);
    let stem = name.strip_suffix(".md").filter(|_| root.join(file).is_file());
    let stem = stem.ok_or_else(|| Fault::new("it is not a file whose name ends in .md"))?;
    let (text, warning) = read_text(&root.join(file), MAX_FILE_BYTES)?;
    warnings.extend(warning);
    if file.starts_with(ENTITIES) {
        return page::entity(stem, &text, warnings).map(Thing::from);
    }
    let triple =
        Triple::readings(stem).next().ok_or_else(|| Fault::new("its name is not from--type--to.md; rename it"))?;
    page::relation(triple, &text, warnings).map(Thing::from)
}

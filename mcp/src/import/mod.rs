//! Bringing in what is kept elsewhere. An import reads all of its source before it writes, names whatever it skips,
//! and can be repeated.

mod graph_json;
mod records;
mod things;

use std::fmt;
use std::path::Path;

use relive_projections::text::{Fault, clip};
use relive_projections::{Author, Error, Key, Result};
use serde::Serialize;

pub(crate) use things::Sourced;

use crate::limits::MAX_IMPORT_BYTES;
use crate::{Host, Scan, project};

/// What an import did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What the source was taken to be.
    pub format: &'static str,
    /// How many things are new.
    pub added: usize,
    /// How many got a new version.
    pub changed: usize,
    /// How many were deleted, since their mirrored files were.
    pub removed: usize,
    /// How many were already there.
    pub unchanged: usize,
    /// How many files or records were left out. Each is among the problems.
    pub skipped: usize,
    /// What was left out, and what was taken with a warning.
    pub problems: Vec<Problem>,
}

/// Something wrong with a part of a source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file.
    pub file: String,
    /// The line, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What is wrong, and the way out.
    pub cause: String,
    /// Whether that part was left out.
    pub skipped: bool,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(f, "{}{}{line}: {}", if self.skipped { "skipped " } else { "" }, self.file, self.cause)
    }
}

impl Problem {
    pub(crate) fn of_error(what: &str, error: &Error) -> Self {
        Self { file: what.into(), line: None, cause: format!("{error}; {}", error.hint()), skipped: true }
    }
}

/// A notice that names the worst few of `problems`, if there are any.
pub(crate) fn summarize(problems: &[Problem]) -> Option<String> {
    const NAMED: usize = 8;
    let (skipped, taken): (Vec<_>, Vec<_>) = problems.iter().partition(|problem| problem.skipped);
    let mut lines: Vec<_> =
        skipped.iter().chain(&taken).take(NAMED).map(|it| clip(&it.to_string(), 500).to_owned()).collect();
    lines.extend((problems.len() > NAMED).then(|| format!("`relive check` lists {} more.", problems.len() - NAMED)));
    (!lines.is_empty()).then(|| lines.join("\n"))
}

impl Report {
    pub(crate) fn of(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    pub(crate) fn skip(&mut self, file: &str, fault: Fault) {
        self.skipped += 1;
        self.problems.push(Problem { file: file.into(), line: fault.line, cause: fault.cause, skipped: true });
    }

    pub(crate) fn warn(&mut self, file: &str, fault: Fault) {
        self.problems.push(Problem { file: file.into(), line: fault.line, cause: fault.cause, skipped: false });
    }
}

const SOURCES: &str =
    "import reads a markdown project (a folder with entities/), the memory.jsonl of the reference memory server";

/// Imports the file or folder at `path`, whose kind is told by its content. `progress` gets the work done and its total.
pub fn import(host: &Host, author: &Author, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Report> {
    let mut report = Report::default();
    let name = path.display().to_string();
    let unknown = |cause: &str| Error::invalid(format!("{name} {cause}"), SOURCES);
    let things = if path.metadata().map_err(Error::io("read", path))?.is_dir() {
        if !project::is_project(path) {
            return Err(unknown("has no entities/ or relations/ folder"));
        } else if host.is_mirrored() && path.canonicalize().ok() == host.project_folder().canonicalize().ok() {
            return host.scan(&*host.store_or_create()?, Scan::Forced);
        }
        report.format = "markdown project";
        let mut things = project::read(path, &mut report)?;
        if host.is_mirrored() && things.first().is_some_and(|first| first.thing.key() == Key::Schema) {
            report.skip(&things.remove(0).file, Fault::new("this store's project has a metamodel of its own"));
        }
        things
    } else {
        let (text, warning) =
            project::read_text(path, MAX_IMPORT_BYTES).map_err(|fault| unknown(&format!("cannot be read: {fault}")))?;
        warning.into_iter().for_each(|warning| report.warn(&name, warning));
        let records = records::parse(&text);
        if !graph_json::is_graph(&records) {
            let fault = records.iter().find_map(|(_, record)| record.as_ref().err());
            return Err(unknown(
                &fault.map_or("is of no kind that relive knows".into(), |fault| format!("cannot be read: {fault}")),
            ));
        }
        report.format = "graph in JSON";
        graph_json::read(&name, records, &mut report)
    };
    let store = host.ready(true)?;
    things::commit(host, &store, author, &things, &mut report, progress)?;
    store.fill_cache(progress).ok();
    Ok(report)
}

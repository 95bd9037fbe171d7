//! A project of markdown files: `entities/<folder>/<id>.md`, `relations/<from>--<type>--<to>.md`, and its metamodel.

mod files;
mod front;
mod layout;
mod page;

use std::path::Path;

use relive_projections::schema::{self, FileFault, Metamodel, ROOT_FILE};
use relive_projections::text::Fault;
use relive_projections::{Result, Thing};

pub(crate) use files::{read_bytes, read_text, real_path};
pub(crate) use layout::{candidates, list, path_of};
pub(crate) use page::{parse, render};

use crate::import::{Report, Sourced};
use crate::limits::MAX_FILE_BYTES;

pub(crate) const ENTITIES: &str = "entities";
pub(crate) const RELATIONS: &str = "relations";

pub(crate) fn is_project(folder: &Path) -> bool {
    [ENTITIES, RELATIONS, ROOT_FILE].iter().any(|name| folder.join(name).exists())
}

/// The metamodel as the files have it. What it has to warn of becomes one warning.
pub(crate) fn metamodel(root: &Path) -> Result<(Metamodel, Option<FileFault>), FileFault> {
    let mut guessed = Vec::new();
    let model = schema::load(&mut |path| {
        if !root.join(path).exists() {
            return Ok(None);
        }
        let (text, warning) = read_text(&root.join(path), MAX_FILE_BYTES)?;
        guessed.extend(warning.map(|fault| FileFault::new(path, fault)));
        Ok(Some(text))
    })?;
    let mut warnings = guessed.iter().chain(&model.warnings);
    let warning = warnings.next().cloned().map(|mut first| {
        first.fault.cause.extend(warnings.map(|more| format!("; {more}")));
        first
    });
    Ok((model, warning))
}

/// Every entity and relation of the project at `root`, after its metamodel if it has a sound one.
pub(crate) fn read(root: &Path, report: &mut Report) -> Result<Vec<Sourced>> {
    let (mut things, mut model) = (Vec::new(), None);
    match root.join(ROOT_FILE).exists().then(|| metamodel(root)) {
        Some(Ok((read, warning))) => {
            warning.into_iter().for_each(|warning| report.warn(&warning.file, warning.fault));
            things.push(Sourced::new(ROOT_FILE, None, Thing::from(read.source.clone())));
            model = Some(read);
        }
        Some(Err(broken)) => report.skip(&broken.file, broken.fault),
        None => {}
    }
    let listing = list(root, model.as_ref(), &|_| false)?;
    listing.strays.into_iter().chain(listing.shadowed).for_each(|(file, cause)| report.skip(&file, Fault::new(cause)));
    for (key, file) in listing.files {
        let mut warnings = Vec::new();
        let bytes = read_bytes(&root.join(&file), MAX_FILE_BYTES);
        match bytes.and_then(|bytes| parse(&key, &file, &bytes, model.as_ref(), &mut warnings)) {
            Ok(thing) => {
                warnings.into_iter().for_each(|warning| report.warn(&file, warning));
                things.push(Sourced::new(&file, None, thing));
            }
            Err(fault) => report.skip(&file, fault),
        }
    }
    Ok(things)
}

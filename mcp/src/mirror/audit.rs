//! `.rela/audit/YYYY-MM-DD.jsonl`, projected from the log.
//!
//! Each record has its seq and time, so a file itself says how far it got. That is what keeps a write from being
//! recorded twice after a crash, and it leaves alone the lines that another program wrote.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use relive_projections::audit::{self, Record};
use relive_projections::forget::Secret;
use relive_projections::{Error, Result, Seq, View, rfc3339};
use serde::Deserialize;

use super::disk::{self, Stat};

pub(super) const FOLDER: &str = ".rela/audit";

/// How much of a file's end is read to find its last record, before the whole is.
const TAIL_BYTES: u64 = 16 << 10;

/// Adds the record of each write after `since`.
pub(super) fn append(root: &Path, view: &View<'_>, since: Seq) -> Result<()> {
    let mut days = BTreeMap::<String, Vec<Record>>::new();
    for record in audit::writes_since(view, since)? {
        days.entry(record.time.split('T').next().unwrap_or_default().into()).or_default().push(record);
    }
    for (day, records) in days {
        let path = root.join(FOLDER).join(format!("{day}.jsonl"));
        open(root, &path).and_then(|mut file| add(&mut file, view, &records)).map_err(Error::io("write", &path))?;
    }
    Ok(())
}

pub(super) fn erase(root: &Path, secret: &Secret) -> Result<()> {
    for path in fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let erase = || match (Stat::of(&path)?, fs::read_to_string(&path)) {
            (seen, Ok(text)) if secret.is_in(text.as_bytes()) => {
                disk::replace(&path, seen, Some(secret.erase(&text).as_bytes()))
            }
            _ => Ok(()),
        };
        erase().map_err(Error::io("write", &path))?;
    }
    Ok(())
}

fn open(root: &Path, path: &Path) -> io::Result<File> {
    if path.ancestors().take_while(|part| *part != root).any(Path::is_symlink) {
        return Err(io::Error::other("it is reached through a symbolic link"));
    }
    let (mut folders, mut files) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut files, 0o600);
    }
    let folder = root.join(FOLDER);
    if !folder.exists() {
        folders.recursive(true).create(&folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    files.read(true).append(true).create(true).open(path)
}

fn add(file: &mut File, view: &View<'_>, records: &[Record]) -> io::Result<()> {
    let mut tail = read_from(file, SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    if last_seq(&tail, view).is_none() {
        tail = read_from(file, SeekFrom::Start(0))?;
    }
    let (last, mut lines) = (last_seq(&tail, view).unwrap_or_default(), Vec::new());
    for record in records.iter().filter(|record| record.seq > last) {
        serde_json::to_writer(&mut lines, record)?;
        lines.push(b'\n');
    }
    // A line that a crash cut short is finished. One that is not ours is ended.
    let unfinished = tail.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    match lines.strip_prefix(unfinished) {
        _ if lines.is_empty() => {}
        Some(rest) => file.write_all(rest)?,
        None => file.write_all(&[b"\n", &lines[..]].concat())?,
    }
    file.sync_data()
}

fn read_from(mut file: &File, start: SeekFrom) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(start).and_then(|_| file.read_to_end(&mut bytes)).map(|_| bytes)
}

/// The seq of the last whole line that is of this log.
fn last_seq(tail: &[u8], view: &View<'_>) -> Option<Seq> {
    #[derive(Deserialize)]
    struct Stamped {
        seq: Seq,
        time: String,
    }
    let lines =
        tail.rsplit(|byte| *byte == b'\n').skip(1).filter_map(|line| serde_json::from_slice::<Stamped>(line).ok());
    lines
        .into_iter()
        .find(|line| view.time_of(line.seq).is_ok_and(|time| rfc3339(time) == line.time))
        .map(|line| line.seq)
}

//! What was last mirrored. It is kept outside `cache/`, since without it a stale file would pass for a hand edit.
//!
//! `mirror/journal` is a line that names this copy of the file, and then a line of JSON for each pass that changed
//! anything. Other processes read on from where they were.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use relive_projections::{Error, Head, Key, Result, Seq, Store};
use serde::{Deserialize, Serialize};

use super::disk::{self, Stat};

/// The file is written anew when it has this many more entries than it needs.
const SLACK: usize = 1000;

/// A file as it was when it last agreed with the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mirrored {
    pub(super) path: String,
    pub(super) digest: String,
    /// The version that it held.
    pub(super) seq: Seq,
    pub(super) stat: Option<Stat>,
}

/// The outcome of one pass.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Every version up to here is in its file, or is `pending`.
    pub(super) head: Head,
    pub(super) pending: BTreeSet<Key>,
    /// The things that were kept when their files went, since too many did.
    #[serde(default)]
    pub(super) held: BTreeSet<Key>,
    /// Every write up to here is in the audit files.
    pub(super) audited: Seq,
    /// The last commit that was made from files.
    pub(super) imported: Seq,
    pub(super) files: Vec<(Key, Option<Mirrored>)>,
}

#[derive(Default)]
pub(super) struct Journal {
    pub(super) files: HashMap<Key, Mirrored>,
    pub(super) head: Option<Head>,
    pub(super) pending: BTreeSet<Key>,
    pub(super) held: BTreeSet<Key>,
    pub(super) audited: Seq,
    pub(super) imported: Seq,
    path: PathBuf,
    /// The first line of the file, or nothing if the file is to be written anew.
    name: Vec<u8>,
    /// The end of the last whole line, and how many entries come before it.
    offset: u64,
    entries: usize,
}

impl Journal {
    pub(super) fn position(&self) -> Seq {
        self.head.map_or(Seq(0), |head| head.seq)
    }

    /// Reads what other processes have added. A journal of another history counts as none.
    pub(super) fn catch_up(&mut self, folder: &Path, store: &Store) -> Result<()> {
        let path = folder.join("journal");
        store.log().head()?;
        match self.read_on(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(Error::io("read", path)(cause)),
            Ok(()) if self.head.is_none_or(|head| store.log().head_at(head.seq).is_ok_and(|it| it == head)) => {}
            _ => *self = Self::default(),
        }
        self.path = path;
        Ok(())
    }

    fn read_on(&mut self, path: &Path) -> io::Result<()> {
        let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        reader.read_until(b'\n', &mut line)?;
        if line != self.name {
            *self = Self { offset: line.len() as u64, name: line.clone(), ..Self::default() };
        }
        reader.seek(SeekFrom::Start(self.offset))?;
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line)?;
            let Some(entry) = line.strip_suffix(b"\n").and_then(|line| serde_json::from_slice(line).ok()) else {
                return Ok(());
            };
            self.offset += line.len() as u64;
            self.apply(entry);
        }
    }

    fn apply(&mut self, Entry { head, pending, held, audited, imported, files }: Entry) {
        (self.head, self.audited, self.imported) = (Some(head), audited, imported);
        (self.pending, self.held) = (pending, held);
        self.entries += 1 + files.len();
        for (key, file) in files {
            match file {
                Some(file) => self.files.insert(key, file),
                None => self.files.remove(&key),
            };
        }
    }

    /// Has the next entry replace the file, whose older lines may name what has been erased.
    pub(super) fn start_anew(&mut self) {
        self.name.clear();
    }

    /// It is not synced: a line that is lost makes the next pass compare those files with the head.
    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        let line = |entry: &Entry| [serde_json::to_vec(entry).expect("an entry is plain data"), vec![b'\n']].concat();
        let (head, added) = (entry.head, line(&entry));
        self.apply(entry);
        let written = if self.name.is_empty() || self.entries > 3 * self.files.len() + SLACK {
            let files = self.files.iter().map(|(key, file)| (key.clone(), Some(file.clone()))).collect();
            let (pending, held) = (self.pending.clone(), self.held.clone());
            let whole = Entry { head, pending, held, audited: self.audited, imported: self.imported, files };
            self.name = format!("{:032x}\n", fastrand::u128(..)).into_bytes();
            let bytes = [self.name.clone(), line(&whole)].concat();
            (self.offset, self.entries) = (bytes.len() as u64, self.files.len());
            Stat::of(&self.path).and_then(|seen| disk::replace(&self.path, seen, Some(&bytes)))
        } else {
            let start = self.offset;
            self.offset += added.len() as u64;
            File::options()
                .append(true)
                .open(&self.path)
                .and_then(|mut file| file.set_len(start).and_then(|()| file.write_all(&added)))
        };
        written.map_err(Error::io("write", &self.path)).inspect_err(|_| self.name.clear())
    }
}

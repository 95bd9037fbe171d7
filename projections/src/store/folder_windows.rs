//! A folder, on Windows. Its files are reached by their paths there. So each use first checks that the
//! folder is still the same, and nothing that was meant for it stays in one that takes its place.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use winapi_util::Handle;

/// What is made in it gets the access of the folder above.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    identity: (u64, u64),
}

fn identity(path: &Path) -> io::Result<(u64, u64)> {
    let facts = winapi_util::file::information(Handle::from_path_any(path)?)?;
    Ok((facts.volume_serial_number(), facts.file_index()))
}

impl Folder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.into(),
            identity: identity(path)?,
        })
    }

    /// Makes the folder if there is none, but not its parent: a store that has gone must not come
    /// back as an empty shell.
    pub(crate) fn open_or_create(path: &Path) -> io::Result<Self> {
        match fs::create_dir(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Self::open(path),
        }
    }

    /// The file on which a lock stands for one on the folder at `path`.
    pub(crate) fn lockable(path: &Path) -> io::Result<File> {
        Self::open(path)?.open_to_append("lock")
    }

    fn within(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        if !self.is_at(&self.path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(self.path.join(name))
    }

    /// The folder `name` in this one. It is made if there is none, also in place of a file.
    pub(crate) fn child(&self, name: &str) -> io::Result<Self> {
        let path = self.within(name)?;
        if path.is_file() {
            fs::remove_file(&path)?;
        }
        Self::open_or_create(&path)
    }

    pub(crate) fn open_to_read(&self, name: impl AsRef<Path>) -> io::Result<File> {
        File::open(self.within(name)?)
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        fs::read(self.within(name)?)
    }

    pub(crate) fn has(&self, name: impl AsRef<Path>) -> bool {
        self.within(name).is_ok_and(|path| path.exists())
    }

    /// Makes a file, and fails if there is one. It is still empty if it has landed in another folder.
    pub(crate) fn create_new(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let file = File::create_new(self.within(&name)?)?;
        self.within(name).map(|_| file)
    }

    /// Opens a file to read and to write it, and makes it if there is none.
    pub(crate) fn open_to_append(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(self.within(name)?)?;
        self.within(name).map(|_| file)
    }

    /// Writes a file so that others see the old one or the new one, whole.
    pub(crate) fn replace(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        let temporary = format!(".{:016x}.tmp", fastrand::u64(..));
        let write = || {
            self.create_new(&temporary)?.write_all(bytes)?;
            fs::rename(self.within(&temporary)?, self.path.join(&name))
        };
        let written = write();
        if written.is_err() {
            self.remove(&temporary).ok();
        }
        written
    }

    pub(crate) fn remove(&self, name: impl AsRef<Path>) -> io::Result<()> {
        fs::remove_file(self.within(name)?)
    }

    /// Removes each file that it can.
    pub(crate) fn remove_files(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.within("")?)? {
            fs::remove_file(entry?.path()).ok();
        }
        Ok(())
    }

    /// Whether `path` still leads to it.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        identity(path).is_ok_and(|found| found == self.identity)
    }
}

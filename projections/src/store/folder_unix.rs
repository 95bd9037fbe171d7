//! An open folder, through which the files in it are reached. Once it is deleted nothing can be
//! made in it, and nothing that was meant for it ends up in a folder that takes its place.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

/// All that is made through it is for its user alone.
#[derive(Debug)]
pub(crate) struct Folder(File);

impl Folder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    /// Makes the folder if there is none, but not its parent: a store that has gone must not come
    /// back as an empty shell.
    pub(crate) fn open_or_create(path: &Path) -> io::Result<Self> {
        match DirBuilder::new().mode(0o700).create(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Self::open(path),
        }
    }

    /// The file on which a lock stands for one on the folder at `path`.
    pub(crate) fn lockable(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    /// The folder `name` in this one. It is made if there is none, also in place of a file.
    pub(crate) fn child(&self, name: &str) -> io::Result<Self> {
        if let Ok(child) = self.open_with(name, OFlags::DIRECTORY) {
            return Ok(Self(child));
        }
        self.remove(name).ok();
        match rustix::fs::mkdirat(&self.0, name, Mode::RWXU) {
            Ok(()) | Err(Errno::EXIST) => self.open_with(name, OFlags::DIRECTORY).map(Self),
            Err(error) => Err(error.into()),
        }
    }

    fn open_with(&self, name: impl AsRef<Path>, flags: OFlags) -> io::Result<File> {
        let file = rustix::fs::openat(
            &self.0,
            name.as_ref(),
            flags | OFlags::CLOEXEC,
            Mode::RUSR | Mode::WUSR,
        )?;
        Ok(file.into())
    }

    pub(crate) fn open_to_read(&self, name: impl AsRef<Path>) -> io::Result<File> {
        self.open_with(name, OFlags::RDONLY)
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_to_read(name)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn has(&self, name: impl AsRef<Path>) -> bool {
        rustix::fs::statat(&self.0, name.as_ref(), AtFlags::empty()).is_ok()
    }

    /// Makes a file, and fails if there is one.
    pub(crate) fn create_new(&self, name: impl AsRef<Path>) -> io::Result<File> {
        self.open_with(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
    }

    /// Opens a file to read it and to append to it, and makes it if there is none.
    pub(crate) fn open_to_append(&self, name: &str) -> io::Result<File> {
        self.open_with(name, OFlags::RDWR | OFlags::CREATE | OFlags::APPEND)
    }

    /// Writes a file so that others see the old one or the new one, whole.
    pub(crate) fn replace(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        let temporary = format!(".{:016x}.tmp", fastrand::u64(..));
        let write = || {
            self.create_new(&temporary)?.write_all(bytes)?;
            rustix::fs::renameat(&self.0, &temporary, &self.0, name.as_ref())?;
            Ok(())
        };
        let written = write();
        if written.is_err() {
            self.remove(&temporary).ok();
        }
        written
    }

    pub(crate) fn remove(&self, name: impl AsRef<Path>) -> io::Result<()> {
        rustix::fs::unlinkat(&self.0, name.as_ref(), AtFlags::empty())?;
        Ok(())
    }

    /// Removes each file that it can.
    pub(crate) fn remove_files(&self) -> io::Result<()> {
        for entry in Dir::read_from(&self.0)? {
            rustix::fs::unlinkat(&self.0, entry?.file_name(), AtFlags::empty()).ok();
        }
        Ok(())
    }

    /// Whether `path` still leads to it.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        match (rustix::fs::fstat(&self.0), rustix::fs::stat(path)) {
            (Ok(own), Ok(found)) => own.st_dev == found.st_dev && own.st_ino == found.st_ino,
            _ => false,
        }
    }
}

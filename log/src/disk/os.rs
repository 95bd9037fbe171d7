//! The real disk, on Unix.

use std::fs::{self, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;
use parking_lot::Mutex;
use rand::Rng;
use rustix::io::Errno;

use super::{Disk, File, Lock, Map};
use crate::{Error, Result, control};

const MAINTENANCE_LOCK: &str = "maintenance";

pub(crate) struct OsDisk {
    path: PathBuf,
    /// The write lock is on the folder itself, so there is no lock file that someone could delete.
    folder: fs::File,
    maintenance: Mutex<Option<fs::File>>,
    /// The sync lock is on the control file.
    control: OnceLock<fs::File>,
}

impl OsDisk {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || Ok((std::path::absolute(path)?, fs::File::open(path)?));
        let (path, folder) = open().map_err(|cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => Error::NotFound { folder: path.to_owned() },
            _ => Error::io("open", &path.display().to_string())(cause),
        })?;
        Ok(Self { path, folder, maintenance: Mutex::new(None), control: OnceLock::new() })
    }

    pub(crate) fn create(path: &Path) -> Result<Self> {
        let create = || create_folder(&std::path::absolute(path)?);
        create().map_err(Error::io("create", &path.display().to_string()))?;
        Self::open(path)
    }

    fn open_to_write(&self, name: &str, create: bool) -> io::Result<fs::File> {
        OpenOptions::new().write(true).create(create).truncate(false).open(self.path.join(name))
    }
}

/// Makes a folder and its missing parents, each durably: a log whose folder is lost is lost too.
fn create_folder(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_folder(parent)?;
    match fs::create_dir(path) {
        Err(error) if !path.is_dir() => Err(error),
        _ => fs::File::open(parent)?.sync_all(),
    }
}

fn try_lock(file: &fs::File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Disk for OsDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    #[allow(unsafe_code)]
    fn map(&self, name: &str) -> io::Result<Box<dyn Map>> {
        let file = fs::File::open(self.path.join(name))?;
        // SAFETY: the log never shrinks a file, so every mapped page stays backed. The bytes of a whole commit never
        // change. Bytes past the last commit, and the control file, can change while they are read; they are only
        // used after a checksum over them has passed, and every length taken from them is bounds-checked.
        Ok(Box::new(unsafe { Mmap::map(&file) }?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(self.open_to_write(name, false)?))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(self.open_to_write(name, true)?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.folder.sync_all()
    }

    fn try_lock(&self, lock: Lock) -> io::Result<bool> {
        match lock {
            // Open files stay writable after their folder is deleted, and what went into them would be lost.
            Lock::Write if self.folder.metadata()?.nlink() == 0 => {
                Err(io::Error::new(io::ErrorKind::NotFound, "it was deleted while the log was open"))
            }
            Lock::Write => try_lock(&self.folder),
            Lock::Sync => match self.control.get() {
                Some(file) => try_lock(file),
                None => fs::File::open(self.path.join(control::NAME))
                    .and_then(|file| try_lock(self.control.get_or_init(|| file))),
            },
            Lock::Maintenance => {
                let file = self.open_to_write(MAINTENANCE_LOCK, true)?;
                let taken = try_lock(&file)?;
                if taken {
                    *self.maintenance.lock() = Some(file);
                }
                Ok(taken)
            }
        }
    }

    fn unlock(&self, lock: Lock) {
        // Unlocking fails only for a file that is not open.
        let _ = match lock {
            Lock::Write => self.folder.unlock(),
            Lock::Sync => self.control.get().map_or(Ok(()), fs::File::unlock),
            Lock::Maintenance => self.maintenance.lock().take().map_or(Ok(()), |file| file.unlock()),
        };
    }

    fn random(&self, bytes: &mut [u8]) {
        rand::rng().fill_bytes(bytes);
    }
}

impl File for fs::File {
    fn write_at(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset as u64)
    }

    fn allocate(&self, len: usize) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos", target_os = "freebsd"))]
        let reserved = rustix::fs::fallocate(self, rustix::fs::FallocateFlags::empty(), 0, len as u64);
        #[cfg(not(any(target_os = "linux", target_os = "macos", target_os = "freebsd")))]
        let reserved = Err(Errno::NOSYS);
        match reserved {
            Err(Errno::OPNOTSUPP | Errno::INVAL | Errno::NOSYS) => {
                let end = self.metadata()?.len();
                self.write_all_at(&vec![0; len.saturating_sub(end as usize)], end)
            }
            result => Ok(result?),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

impl Map for Mmap {
    fn bytes(&self) -> &[u8] {
        self
    }
}

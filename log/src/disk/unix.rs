//! The real disk, on Unix.

use std::fs::{self, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use rand::Rng;
use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use super::guard::Guarded;
use super::{Disk, File, Identity, Lock, MAINTENANCE_LOCK, Map, Mapped};
use crate::{Error, Result, control};

pub(crate) struct OsDisk {
    path: PathBuf,
    /// The write lock is on the folder itself, so there is no lock file that someone could delete.
    /// Files are reached through it and not by their paths, so that work which is under way cannot
    /// spill into a folder that takes its place.
    folder: fs::File,
    device_and_inode: (u64, u64),
    maintenance: Mutex<Option<fs::File>>,
    /// The sync lock is on the control file.
    control: OnceLock<fs::File>,
}

impl OsDisk {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || {
            let folder = fs::File::open(path)?;
            let metadata = folder.metadata()?;
            Ok(Self {
                path: std::path::absolute(path)?,
                folder,
                device_and_inode: (metadata.dev(), metadata.ino()),
                maintenance: Mutex::new(None),
                control: OnceLock::new(),
            })
        };
        open().map_err(|cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => Error::NotFound {
                folder: path.to_owned(),
            },
            _ => Error::io("open", &path.display().to_string())(cause),
        })
    }

    pub(crate) fn create(path: &Path) -> Result<Self> {
        let create = || create_folder(&std::path::absolute(path)?);
        create().map_err(Error::io("create", &path.display().to_string()))?;
        Self::open(path)
    }

    fn open_file(&self, name: &str, flags: OFlags) -> io::Result<fs::File> {
        let file = rustix::fs::openat(
            &self.folder,
            name,
            flags | OFlags::CLOEXEC,
            Mode::RUSR | Mode::WUSR,
        )?;
        Ok(file.into())
    }

    /// It opens before it creates. The other order would fail for a file that is deleted between
    /// the two.
    fn open_or_create(&self, name: &str) -> io::Result<fs::File> {
        match self.open_file(name, OFlags::WRONLY) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            opened => return opened,
        }
        let file = match self.open_file(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return self.open_file(name, OFlags::WRONLY);
            }
            created => created?,
        };
        // A command that is run with sudo must not shut the owner out. Some file systems have no
        // owners to change.
        if rustix::process::geteuid().is_root() {
            let folder = self.folder.metadata()?;
            let _ = std::os::unix::fs::fchown(&file, Some(folder.uid()), Some(folder.gid()));
        }
        Ok(file)
    }
}

fn identity(metadata: &fs::Metadata) -> Identity {
    Identity {
        device: metadata.dev(),
        inode: metadata.ino(),
        len: metadata.len(),
    }
}

/// What `path` leads to, if anything.
fn identify(path: &Path) -> io::Result<Option<Identity>> {
    // Once it has been asked for a file's times, Linux updates them at the next write, and that
    // slows an append.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, StatxFlags, makedev, statx};
        if let Ok(found) = statx(
            CWD,
            path,
            AtFlags::empty(),
            StatxFlags::INO | StatxFlags::SIZE,
        ) {
            let device = makedev(found.stx_dev_major, found.stx_dev_minor);
            return Ok(Some(Identity {
                device,
                inode: found.stx_ino,
                len: found.stx_size,
            }));
        }
    }
    match fs::metadata(path) {
        Ok(metadata) => Ok(Some(identity(&metadata))),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Makes a folder and its missing parents, each durably: a log whose folder is lost is lost too.
fn create_folder(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else {
        return Ok(());
    };
    create_folder(parent)?;
    match fs::DirBuilder::new().mode(0o700).create(path) {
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
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(&self.folder)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    fn map(&self, name: &str) -> io::Result<Box<dyn Map>> {
        // Opening a named pipe would wait for its other end.
        let file = self.open_file(name, OFlags::RDONLY | OFlags::NONBLOCK)?;
        let map = Guarded::new(&file)?;
        let identity = Identity {
            len: map.bytes().len() as u64,
            ..identity(&file.metadata()?)
        };
        Ok(Box::new(Mapped { map, identity }))
    }

    /// Space that is reserved counts as a hole until it is written to, or has been read into memory. So
    /// the system is first told to drop what it has read there. It keeps all that is still to be written.
    #[cfg(target_os = "linux")]
    fn written_end(&self, name: &str, likely: usize) -> Option<usize> {
        use rustix::fs::{Advice, SeekFrom, fadvise, seek};
        let file = self
            .open_file(name, OFlags::RDONLY | OFlags::NONBLOCK)
            .ok()?;
        fadvise(&file, likely as u64, None, Advice::DontNeed).ok();
        let mut end = 0;
        loop {
            match seek(&file, SeekFrom::Data(end)) {
                Ok(start) => end = seek(&file, SeekFrom::Hole(start)).ok()?,
                Err(Errno::NXIO) => return end.try_into().ok(),
                Err(_) => return None,
            }
        }
    }

    fn identify(&self, name: &str) -> io::Result<Option<Identity>> {
        identify(&self.path.join(name))
    }

    fn is_in_place(&self) -> io::Result<bool> {
        Ok(identify(&self.path)?
            .is_some_and(|found| (found.device, found.inode) == self.device_and_inode))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(self.open_file(name, OFlags::WRONLY)?))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(self.open_or_create(name)?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.folder, from, &self.folder, to)?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.folder, name, AtFlags::empty())?)
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.folder.sync_all()
    }

    fn try_lock(&self, lock: Lock) -> io::Result<bool> {
        match lock {
            Lock::Write => try_lock(&self.folder),
            Lock::Sync => match self.control.get() {
                Some(file) => try_lock(file),
                None => self
                    .open_file(control::NAME, OFlags::RDONLY)
                    .and_then(|file| try_lock(self.control.get_or_init(|| file))),
            },
            Lock::Maintenance => {
                let file = self.open_or_create(MAINTENANCE_LOCK)?;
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
            Lock::Maintenance => self
                .maintenance
                .lock()
                .take()
                .map_or(Ok(()), |file| file.unlock()),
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
        let reserved =
            rustix::fs::fallocate(self, rustix::fs::FallocateFlags::empty(), 0, len as u64);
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

    /// On macOS this is `F_FULLFSYNC`, which also empties the drive's own cache.
    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

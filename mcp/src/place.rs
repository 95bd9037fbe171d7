//! Which store to use, and why that one.

use std::path::{Path, PathBuf};
use std::{env, fmt};

use relive_projections::schema::ROOT_FILE;
use relive_projections::{Error, Result, Store};

/// The name of a project's store.
pub(crate) const STORE: &str = ".relive";

/// Where a store is, or would be made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The store's folder, as an absolute path.
    pub folder: PathBuf,
    /// Why that one.
    pub reason: Reason,
}

/// The rules that choose a store, in the order in which they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The caller named it.
    Given,
    /// `RELIVE_STORE` names it.
    Variable,
    /// The nearest folder upward that has a `.relive` or a `metamodel.yaml` has the former.
    Nearest,
    /// That folder has a `metamodel.yaml`, and no store yet.
    Project,
    /// Nothing else applies, so it is in the user's data folder.
    Personal,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Given => "given by --store",
            Self::Variable => "given by RELIVE_STORE",
            Self::Nearest => "the nearest .relive from the working folder upward",
            Self::Project => "beside the nearest metamodel.yaml from the working folder upward",
            Self::Personal => "your data folder, since no folder from here upward has a .relive or a metamodel.yaml",
        })
    }
}

impl Place {
    /// The store in `folder`. A leading `~` is the home folder, since MCP clients start servers without a shell.
    /// A project's folder that has a store in it, and is none itself, means that store.
    pub fn at(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = absolute(folder.as_ref())?;
        let is_project = Store::is_in(&folder.join(STORE)) && !Store::is_in(&folder);
        Ok(Self { folder: if is_project { folder.join(STORE) } else { folder }, reason: Reason::Given })
    }

    /// The store of the project in `folder`.
    pub fn inside(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { folder: absolute(folder.as_ref())?.join(STORE), reason: Reason::Nearest })
    }

    /// The store for a caller who named none, working in `start`.
    pub fn find(start: &Path) -> Result<Self> {
        if let Some(folder) = env::var_os("RELIVE_STORE").filter(|folder| !folder.is_empty()) {
            return Ok(Self { reason: Reason::Variable, ..Self::at(folder)? });
        }
        let start = absolute(start)?;
        start.metadata().map_err(Error::io("find", &start))?;
        for folder in start.ancestors() {
            let reason = match () {
                () if folder.join(STORE).is_dir() => Reason::Nearest,
                () if folder.join(ROOT_FILE).is_file() => Reason::Project,
                () => continue,
            };
            return Ok(Self { folder: folder.join(STORE), reason });
        }
        let data = dirs::data_local_dir().ok_or_else(|| no_home("has no data folder"))?;
        Ok(Self { folder: data.join("relive"), reason: Reason::Personal })
    }

    /// Whether a store has been made there.
    pub fn exists(&self) -> bool {
        Store::log_folder(&self.folder).exists()
    }
}

fn no_home(lack: &str) -> Error {
    Error::invalid(format!("this user {lack}"), "name a store by its whole path with --store or RELIVE_STORE")
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => dirs::home_dir().ok_or_else(|| no_home("has no home folder for ~"))?.join(rest),
        Err(_) => path.into(),
    };
    // What exists is resolved, so that `..` and links do not mislead the search upward.
    let path = std::path::absolute(&path).map_err(Error::io("find", &path))?;
    Ok(if cfg!(unix) { path.canonicalize().unwrap_or(path) } else { path })
}

/// Replaces a file of settings with one that this user alone can read.
pub(crate) fn save_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        let mut file = std::fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder))?;
        std::io::Write::write_all(&mut file, bytes).and_then(|()| file.as_file().sync_all())?;
        file.persist(path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(Error::io("write", path))
}

//! The bytes of a file in `cache/`.
//!
//! A process that lasts reads them into its own memory. So the bytes that passed their checksum are the
//! bytes that it uses, whatever another program does to the file afterwards. One that ends within
//! moments maps them, which is much faster. It then looks whether they have been written to, before
//! it saves, commits or ends.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use relive_log::Guarded;
use stable_deref_trait::StableDeref;
use tantivy::directory::OwnedBytes;

use crate::error::{Error, Result};
use crate::limits::MAPPED_BYTES;

/// Windows would not let an erasure delete a file that is mapped.
pub(crate) const MAY_MAP: bool = cfg!(unix);

static ENDS_SOON: AtomicBool = AtomicBool::new(false);

/// Each file that has been mapped, with when it had last been written to.
static MAPPED: Mutex<Vec<(File, SystemTime)>> = Mutex::new(Vec::new());

/// Says that this process answers one question and ends.
pub fn expect_to_end_soon() {
    ENDS_SOON.store(true, Ordering::Relaxed);
}

pub(crate) fn ends_soon() -> bool {
    ENDS_SOON.load(Ordering::Relaxed)
}

struct Mapped(Guarded);

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.bytes()
    }
}

#[allow(unsafe_code, reason = "tantivy asks for this promise")]
// SAFETY: a map stays at its address when its owner moves.
unsafe impl StableDeref for Mapped {}

pub(crate) fn contents(mut file: File) -> io::Result<OwnedBytes> {
    if MAY_MAP && ends_soon() && file.metadata()?.len() >= MAPPED_BYTES {
        return map(file, &MAPPED);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(OwnedBytes::new(bytes))
}

fn map(file: File, mapped: &Mutex<Vec<(File, SystemTime)>>) -> io::Result<OwnedBytes> {
    let written = file.metadata()?.modified()?;
    let map = Guarded::new(&file)?;
    mapped.lock().push((file, written));
    Ok(OwnedBytes::new(Mapped(map)))
}

/// Fails if another program has written to a file of the cache since this process mapped it.
pub fn check_mapped_cache() -> Result<()> {
    check(&MAPPED.lock())
}

fn check(mapped: &[(File, SystemTime)]) -> Result<()> {
    for (file, written) in mapped {
        let now = file.metadata().and_then(|it| it.modified());
        if now.is_ok_and(|now| now != *written) {
            return Err(Error::conflict(
                "another program has written over a file in cache/, so this answer may be wrong",
                "run it again",
            ));
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_mapped_file_may_be_replaced_and_not_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = ["one", "other"].map(|name| folder.path().join(name));
        let mapped = Mutex::default();
        for path in [&one, &other] {
            fs::write(path, "before").unwrap();
            let file = File::open(path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            assert_eq!(&map(file, &mapped).unwrap()[..], b"before");
        }
        fs::rename(&other, &one).unwrap();
        check(&mapped.lock()).unwrap();
        fs::write(&one, "after").unwrap();
        assert!(check(&mapped.lock()).is_err());
    }
}

//! The bytes of a file in `cache/`.
//!
//! A process that lasts reads them into its own memory. So the bytes that passed their checksum are the
//! bytes that it uses, whatever another program does to the file afterwards. One that ends within
//! moments maps them, which takes a tenth of the time.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use relive_log::Guarded;
use stable_deref_trait::StableDeref;
use tantivy::directory::OwnedBytes;

use crate::limits::MAPPED_BYTES;

static ENDS_SOON: AtomicBool = AtomicBool::new(false);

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
    // Windows would not let an erasure delete a file that is mapped.
    if cfg!(unix) && ends_soon() && file.metadata()?.len() >= MAPPED_BYTES {
        return Ok(OwnedBytes::new(Mapped(Guarded::new(&file)?)));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(OwnedBytes::new(bytes))
}

//! Lossless compaction: each sealed segment is replaced by a pack of the same events, while others read and write.

use std::io;
use std::sync::Arc;

use crate::disk::{Lock, Map};
use crate::segment::{self, PACKED, Pack, RAW, Raw, Segment};
use crate::{Error, Log, Result, Seq, verify};

/// What a compaction did, or would do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// How many segments were packed.
    pub segments: usize,
    /// The bytes that held events before, in all segments. Reserved space is not counted.
    pub bytes_before: u64,
    /// The bytes that hold the same events now.
    pub bytes_after: u64,
}

impl Map for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }
}

impl Log {
    /// Packs every event written so far. No event, link or head changes.
    ///
    /// `progress` gets the number of events done and their total. If this is interrupted, run it again.
    pub fn compact(&self, progress: impl FnMut(u64, u64)) -> Result<Compaction> {
        let _held = self.disk.try_hold(Lock::Maintenance)?.ok_or(Error::Busy)?;
        self.disk.remove_temporaries(PACKED)?;
        let writer = self.lock()?;
        let head = writer.head().seq;
        if let Some(ready) = writer.recover()?.filter(|ready| head >= ready.raw.preamble.first()) {
            writer.seal(&ready)?;
        }
        drop(writer);

        let packed =
            self.pack_up_to(head, progress, |pack| self.disk.publish(&pack.name, pack.bytes(), pack.bytes().len()));
        let removed = self.remove_superseded();
        self.new_generation();
        removed.and(packed)
    }

    /// What [`Log::compact`] would save. It does the same work and writes nothing.
    pub fn estimate_compaction(&self, progress: impl FnMut(u64, u64)) -> Result<Compaction> {
        self.pack_up_to(self.head()?.seq, progress, |_| Ok(()))
    }

    fn pack_up_to(
        &self,
        head: Seq,
        mut progress: impl FnMut(u64, u64),
        store: impl Fn(&Pack) -> Result<()>,
    ) -> Result<Compaction> {
        let firsts: Vec<Seq> = self.tip.lock().firsts().filter(|&first| first <= head).collect();
        let mut compaction = Compaction::default();
        for (number, &first) in firsts.iter().enumerate() {
            let last = firsts.get(number + 1).map_or(head, |next| next.previous());
            let (before, after) = match Segment::open(&*self.disk, first)?.ok_or_else(|| crate::tip::missing(first))? {
                Segment::Packed(pack) => (pack.bytes().len(), pack.bytes().len()),
                Segment::Raw(raw) => {
                    let (bytes, pack) = pack(&raw, last)?;
                    store(&pack)?;
                    compaction.segments += 1;
                    (bytes, pack.bytes().len())
                }
            };
            compaction.bytes_before += before as u64;
            compaction.bytes_after += after as u64;
            progress(last.0, head.0);
        }
        Ok(compaction)
    }

    /// Removes each raw file whose pack is durable and sound.
    fn remove_superseded(&self) -> Result<()> {
        let names = self.disk.names()?;
        self.disk.sync_names()?;
        for first in names.iter().filter(|name| name.ends_with(RAW)).filter_map(|name| segment::first_seq(name)) {
            if let Some(Segment::Packed(pack)) = Segment::open(&*self.disk, first)? {
                verify::check_chain(&Segment::Packed(pack.clone()), pack.head().seq, |_, _| ())?;
                let name = segment::name(first, RAW);
                self.disk.remove(&name).map_err(Error::io("remove", &name))?;
            }
        }
        self.disk.sync_names()
    }
}

/// Packs `raw`, which must reach `last`. Gives the bytes that its events took, and the pack, in memory.
fn pack(raw: &Arc<Raw>, last: Seq) -> Result<(usize, Pack)> {
    let (end, stop) = raw.follow(raw.start());
    if end.head.seq < last {
        return Err(raw.damage(end, stop));
    }
    // A pack keeps fewer links than frames do, so a broken chain must be named now, while its exact place is known.
    verify::check_chain(&Segment::Raw(raw.clone()), end.head.seq, |_, _| ())?;

    let (first, name) = (raw.preamble.first(), segment::name(raw.preamble.first(), PACKED));
    let bytes =
        segment::pack(&raw.preamble, &raw.frames(end)?).map_err(|cause: io::Error| Error::io("pack", &name)(cause))?;
    Ok((end.offset, Pack::new(name, first, Box::new(bytes))?))
}

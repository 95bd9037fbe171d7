//! Opening a log and reading from it.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::chain::Link;
use crate::control::{Control, Number};
use crate::disk::{Disk, OsDisk};
use crate::limits::{LOCK_TIMEOUT, LOOK_INTERVAL, MAX_SEGMENT_BYTES, MIN_SEGMENT_BYTES};
use crate::node::{self, Connector};
use crate::record::Record;
use crate::segment::{self, BlockCache, Preamble, Segment, Stop};
use crate::sync::Syncer;
use crate::tip::{self, Tip};
use crate::{Error, Event, Head, Result, Seq, TornTail, write};

/// How a log is opened. The defaults suit most uses.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// How long a writer waits for the lock before it fails with [`Error::Locked`].
    pub lock_timeout: Duration,
    /// The size at which segments stop growing. A larger commit gets a segment to itself.
    pub segment_bytes: usize,
    /// Called when this process has set aside the remains of an interrupted commit.
    pub on_torn_tail: Arc<dyn Fn(&TornTail) + Send + Sync>,
    /// How a log that is a [node](crate::Node) reaches its upstream. Without it, such a log can be
    /// read as it is.
    pub connector: Option<Connector>,
    /// A simulation has no clock, so it looks each time or never.
    pub(crate) look_interval: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lock_timeout: LOCK_TIMEOUT,
            segment_bytes: MAX_SEGMENT_BYTES,
            on_torn_tail: Arc::new(|_| ()),
            connector: None,
            look_interval: LOOK_INTERVAL,
        }
    }
}

impl Options {
    /// The size for the segment after one that held `previous` bytes.
    pub(crate) fn capacity_after(&self, previous: usize) -> usize {
        (2 * previous)
            .max(MIN_SEGMENT_BYTES)
            .min(self.segment_bytes)
            .min(crate::MAX_COMMIT_BYTES)
    }
}

/// The space that a log takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// How many segments there are.
    pub segments: usize,
    /// How many of them are packed.
    pub packed_segments: usize,
    /// The bytes that hold events.
    pub bytes: u64,
    /// The bytes that are set aside in segment files and hold nothing.
    pub reserved_bytes: u64,
}

/// An open log. Share one between threads; other processes open their own.
pub struct Log {
    pub(crate) disk: Box<dyn Disk>,
    pub(crate) options: Options,
    pub(crate) control: Control,
    pub(crate) tip: Mutex<Tip>,
    pub(crate) blocks: BlockCache,
    /// Keeps out this process's other threads, which the file lock does not. It holds the buffer
    /// for frames.
    pub(crate) turn: Mutex<Vec<u8>>,
    pub(crate) syncer: Syncer,
    /// The tip's count of removals when this process last saw that none is unfinished.
    pub(crate) settled: AtomicU64,
    pub(crate) node: Option<node::Shared>,
}

impl Log {
    /// Opens the log in `folder`. This changes no file, and neither does any read.
    pub fn open(folder: impl AsRef<Path>, options: Options) -> Result<Self> {
        let folder = folder.as_ref();
        let log = Self::open_on(Box::new(OsDisk::open(folder)?), options)?;
        let log = log.ok_or_else(|| Error::NotFound {
            folder: folder.into(),
        })?;
        if let Some(upstream) = log.node().and_then(|node| node.upstream().ok()) {
            upstream.found_in(folder);
        }
        Ok(log)
    }

    /// Opens the log in `folder`, and makes an empty one there if there is none.
    pub fn open_or_create(folder: impl AsRef<Path>, options: Options) -> Result<Self> {
        let disk = OsDisk::create(folder.as_ref())?;
        Self::create_on(&disk, &options)?;
        Self::open(folder, options)
    }

    pub(crate) fn create_on(disk: &(dyn Disk + 'static), options: &Options) -> Result<()> {
        if !segment::list(disk)?.is_empty() {
            return Ok(());
        }
        let _held = write::wait_for_lock(disk, options.lock_timeout, || None)?;
        if segments_of_log(disk)?.is_empty() {
            let store = disk.random_array();
            let before = Head {
                seq: Seq(0),
                link: Link::origin(&store),
            };
            let capacity = options.capacity_after(0).max(write::capacity_for(0));
            write::create_segment(
                disk,
                Preamble {
                    store,
                    before,
                    capacity,
                },
            )?;
        }
        Ok(())
    }

    pub(crate) fn open_on(disk: Box<dyn Disk>, options: Options) -> Result<Option<Self>> {
        let Some(tip) = Tip::open(&*disk, &segments_of_log(&*disk)?)? else {
            return Ok(None);
        };
        let log = Self {
            control: Control::new(tip.store),
            tip: Mutex::new(tip),
            blocks: BlockCache::default(),
            turn: Mutex::default(),
            syncer: Syncer::default(),
            settled: AtomicU64::new(0),
            node: disk
                .find(node::MARK)?
                .map(|mark| node::Shared::new(mark.bytes(), options.connector.as_ref()))
                .transpose()?,
            disk,
            options,
        };
        // The control file's bound may be old. The frames after a broken one know better.
        let active = log.caught_up()?.active.clone();
        if let Some(active) = active.filter(|active| matches!(active.stop, Stop::Broken { .. }))
            && active.raw.was_synced_past(active.end)
        {
            log.tip
                .lock()
                .catch_up(&*log.disk, active.end.head.seq.next())?;
        }
        Ok(Some(log))
    }

    pub(crate) fn caught_up(&self) -> Result<MutexGuard<'_, Tip>> {
        self.control.attach(&*self.disk)?;
        let mut tip = self.tip.lock();
        if tip.is_replaced {
            return Err(tip.give_up());
        }
        let generation = self.control.get(Number::Generation);
        let synced = Seq(self.control.get(Number::Synced));
        let caught_up = tip.catch_up(&*self.disk, synced);

        let mut is_news = tip.generation != generation;
        if is_news || caught_up.is_err() || tip.looked.elapsed() >= self.options.look_interval {
            is_news |= self.look_around(&mut tip)?;
        }
        caught_up?;
        self.check_pending(&mut tip)?;
        if is_news {
            if self
                .disk
                .find(node::MARK)?
                .as_ref()
                .map(|mark| mark.bytes())
                != self.node().map(|node| node.mark())
            {
                return Err(tip.give_up());
            }
            tip.generation = generation;
            tip.forget_files();
            self.blocks.clear();
        }
        self.check_for_gap(&mut tip, synced)?;
        Ok(tip)
    }

    /// Another node's commit may stand where this process has read one of its own that was pending.
    fn check_pending(&self, tip: &mut Tip) -> Result<()> {
        let Some(node) = &self.node else {
            return Ok(());
        };
        let pending = node.pending.read();
        if let Some((_, first)) = pending
            .records
            .first()
            .filter(|(_, first)| pending.was_read && first.seq <= tip.head.seq)
            && tip
                .segment(&*self.disk, first.seq)?
                .0
                .link_at(first.seq, &self.blocks)?
                != first.link
        {
            node.is_spoilt.store(true, Ordering::Release);
        }
        if node.is_spoilt.load(Ordering::Acquire) {
            return Err(Error::Rewound {
                seq: tip.head.seq.next(),
            });
        }
        Ok(())
    }

    /// Tells every process to drop its maps and to recover before it writes again.
    pub(crate) fn new_generation(&self) {
        self.control.set(
            Number::Generation,
            u64::from_le_bytes(self.disk.random_array()),
        );
    }

    /// Catches up with all writers, and returns the end of the last whole commit.
    ///
    /// That commit may not be on disk yet. Call [`Log::sync`] before keeping the head anywhere
    /// else.
    pub fn head(&self) -> Result<Head> {
        Ok(self.caught_up()?.head)
    }

    /// The head that the log had at `seq`.
    pub fn head_at(&self, seq: Seq) -> Result<Head> {
        if seq == Seq(0) {
            return Ok(self.tip.lock().origin());
        }
        let (segment, _) = self.segment(seq)?;
        let link = self.unless_replaced(&segment, segment.link_at(seq, &self.blocks))?;
        Ok(Head { seq, link })
    }

    /// How many bytes of an unfinished commit follow the head. Either a writer is at work, or one
    /// was interrupted and the next will set them aside.
    pub fn unfinished_bytes(&self) -> Result<usize> {
        let active = self
            .caught_up()?
            .active
            .clone()
            .filter(|active| matches!(active.stop, Stop::Broken { .. }));
        Ok(active.map_or(0, |active| active.raw.tail(active.end).len()))
    }

    /// Reads one event.
    pub fn read<T>(&self, seq: Seq, read: impl FnOnce(Event<'_>) -> T) -> Result<T> {
        let segment = match self.segment(seq) {
            Err(error) => return self.pending(seq, error, |record| read(record.event)),
            Ok((segment, _)) => segment,
        };
        let mut read = Some(read);
        let flow = segment.scan(seq..=seq, &self.blocks, |found| {
            ControlFlow::Break(read.take().map(|read| read(found.record.event)))
        });
        let flow = self.unless_replaced(&segment, flow)?;
        Ok(flow
            .break_value()
            .flatten()
            .expect("a scan of one seq visits it or fails"))
    }

    /// Visits the events of `seqs` in order, until `visit` breaks or fails. No lock is held
    /// meanwhile.
    pub fn scan<E: From<Error>>(
        &self,
        seqs: RangeInclusive<Seq>,
        mut visit: impl FnMut(Event<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        self.scan_records(seqs, |record| visit(record.event))
    }

    #[inline]
    pub(crate) fn scan_records<E: From<Error>>(
        &self,
        seqs: RangeInclusive<Seq>,
        mut visit: impl FnMut(Record<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let (mut next, end) = (Seq(1).max(*seqs.start()), *seqs.end());
        while next <= end {
            let (segment, last) = match self.segment(next) {
                Err(error) => {
                    next = if self.pending(next, error, &mut visit)??.is_break() {
                        end
                    } else {
                        next
                    }
                    .next();
                    continue;
                }
                Ok(found) => found,
            };
            let flow = segment.scan(next..=last.min(end), &self.blocks, |found| {
                match visit(found.record) {
                    Ok(flow) => flow.map_break(Ok),
                    Err(error) => ControlFlow::Break(Err(error)),
                }
            });
            if let ControlFlow::Break(result) = self.unless_replaced(&segment, flow)? {
                return result;
            }
            next = last.next();
        }
        Ok(())
    }

    /// Reads an event that is not in the files, but among a node's pending commits.
    #[cold]
    fn pending<T>(&self, seq: Seq, error: Error, read: impl FnOnce(Record<'_>) -> T) -> Result<T> {
        let node = self
            .node
            .as_ref()
            .filter(|_| matches!(error, Error::NoSuchSeq { .. }));
        let bytes = node.and_then(|node| Some(node.pending.read().get(seq)?.0.clone()));
        bytes
            .as_deref()
            .and_then(Record::parse)
            .map(read)
            .ok_or(error)
    }

    /// The segment that holds `seq`, and the last seq in it.
    fn segment(&self, seq: Seq) -> Result<(Segment, Seq)> {
        let mut tip = self.tip.lock();
        if seq > tip.head.seq {
            drop(tip);
            tip = self.caught_up()?;
        }
        if seq == Seq(0) || seq > tip.head.seq {
            return Err(Error::NoSuchSeq {
                seq,
                head: tip.head.seq,
            });
        }
        tip.segment(&*self.disk, seq)
    }

    /// Lets go of the maps of sealed segments, whose pages count as this process's memory once they
    /// have been read. A later read maps them again.
    pub fn release_maps(&self) {
        self.tip.lock().forget_sealed();
    }

    /// Measures the segment files.
    pub fn usage(&self) -> Result<Usage> {
        let mut usage = Usage::default();
        for first in segment::list(&*self.disk)? {
            usage.segments += 1;
            match Segment::open(&*self.disk, first)?.ok_or_else(|| tip::missing(first))? {
                Segment::Packed(pack) => {
                    usage.packed_segments += 1;
                    usage.bytes += pack.bytes().len() as u64;
                }
                Segment::Raw(raw) => {
                    let used = raw.start().offset + raw.tail(raw.start()).len();
                    usage.bytes += used as u64;
                    usage.reserved_bytes += (raw.bytes().len() - used) as u64;
                }
            }
        }
        Ok(usage)
    }
}

/// The first seqs of a folder's segments. It is empty only if the folder never held a log.
pub(crate) fn segments_of_log(disk: &(dyn Disk + 'static)) -> Result<Vec<Seq>> {
    // The control file is made after the first segment is durable, so it is looked for before the
    // segments are.
    let was_written = Control::exists(&disk.names()?);
    let firsts = segment::list(disk)?;
    if firsts.is_empty() && was_written {
        Err(tip::missing(Seq(1)))
    } else {
        Ok(firsts)
    }
}

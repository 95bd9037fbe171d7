//! Checking a whole log from its bytes: every CRC, digest and link, and that no payload went without a removal event.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use crate::chain::{Digest, Link, StoreId};
use crate::control::{Control, Number};
use crate::disk::{Disk, OsDisk};
use crate::recover::TORN;
use crate::removal::{self, Entry};
use crate::segment::{self, BlockCache, Found, Segment};
use crate::{Body, Damage, Error, Head, REMOVAL_KIND, Result, Seq, log, tip};

/// What [`verify`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The end of the last segment that could be read.
    pub head: Option<Head>,
    /// How many events were checked.
    pub events: u64,
    /// How many segments there are.
    pub segments: usize,
    /// How many events have lost their payload to a removal.
    pub removed: u64,
    /// Where the files do not hold what was written. The check of a segment stops at its first broken frame or link.
    pub damage: Vec<Damage>,
    /// Why the saved head is not part of this log's history, if it is not.
    pub mismatch: Option<String>,
    /// The bytes of an unfinished commit after the head. They were never acknowledged, and are not damage.
    pub unfinished_bytes: usize,
    /// The files in which earlier unfinished commits were set aside.
    pub torn_tails: Vec<String>,
}

impl Report {
    /// Whether the log is whole, and holds the saved head if one was given.
    pub fn is_ok(&self) -> bool {
        self.damage.is_empty() && self.mismatch.is_none()
    }
}

/// Checks the log in `folder`, which may be in use or too damaged to open. It changes nothing.
///
/// Someone who can write the files can drop the last commits, or rewrite the whole chain. Only a head that was saved
/// elsewhere, passed as `against`, shows that. `progress` gets the number of segments done and their total.
pub fn verify(folder: impl AsRef<Path>, against: Option<Head>, progress: impl FnMut(u64, u64)) -> Result<Report> {
    let folder = folder.as_ref();
    verify_on(&OsDisk::open(folder)?, against, progress)?.ok_or_else(|| Error::NotFound { folder: folder.into() })
}

pub(crate) fn verify_on(
    disk: &(dyn Disk + 'static),
    against: Option<Head>,
    mut progress: impl FnMut(u64, u64),
) -> Result<Option<Report>> {
    let mut walk = Walk { disk, against, ..Walk::new(disk) };
    let Some(mut firsts) = walk.note(log::segments_of_log(disk))? else { return Ok(Some(walk.finish())) };
    if firsts.is_empty() {
        return Ok(None);
    }
    let mut number = 0;
    while let Some(&first) = firsts.get(number) {
        number += 1;
        let checked = walk.segment(first, firsts.get(number).copied());
        if walk.note(checked)?.is_none() {
            walk.previous = Previous::Damaged;
        }
        // A live log can gain a segment after the listing.
        if let Previous::Sound(head) = walk.previous
            && number == firsts.len()
            && head.seq < walk.synced
        {
            if head.seq >= first {
                firsts.push(head.seq.next());
            } else {
                walk.note::<()>(Err(tip::missing(head.seq.next())))?;
            }
        }
        progress(number as u64, firsts.len() as u64);
    }
    walk.report.segments = firsts.len();
    walk.report.torn_tails = disk.names()?.into_iter().filter(|name| name.ends_with(TORN)).collect();
    walk.report.torn_tails.sort();
    Ok(Some(walk.finish()))
}

/// Recomputes the links of `segment` up to `last`, and compares them with those that it stores.
pub(crate) fn check_chain(segment: &Segment, last: Seq, mut visit: impl FnMut(&Found<'_>, Link)) -> Result<()> {
    let (first, mut link) = (segment.preamble().first(), segment.preamble().before.link);
    if last < first {
        return Ok(());
    }
    let flow = segment.scan(first..=last, &BlockCache::default(), |found| {
        link = found.record.link(&link);
        if found.stored_link.is_some_and(|stored| *stored != link.0) {
            let what = match segment {
                Segment::Raw(_) => "the event does not match its link, so it was changed after it was written",
                Segment::Packed(_) => "the block that ends here does not match its link, so it was changed",
            };
            return ControlFlow::Break(Error::damaged(
                segment.name(),
                found.offset,
                found.record.event.header.seq,
                what,
            ));
        }
        visit(&found, link);
        ControlFlow::Continue(())
    })?;
    flow.break_value().map_or(Ok(()), Err)
}

/// How the segment before the current one ended.
#[derive(Clone, Copy)]
enum Previous {
    None,
    Sound(Head),
    Damaged,
}

struct Walk<'a> {
    disk: &'a (dyn Disk + 'static),
    against: Option<Head>,
    link_at_against: Option<Link>,
    store: Option<StoreId>,
    synced: Seq,
    previous: Previous,
    /// Events without their payload that no removal has listed yet, with their stand-in's digest.
    unexplained: BTreeMap<Seq, (Option<Digest>, Damage)>,
    report: Report,
}

impl<'a> Walk<'a> {
    fn new(disk: &'a (dyn Disk + 'static)) -> Self {
        let (unexplained, report) = Default::default();
        let previous = Previous::None;
        Self { disk, against: None, link_at_against: None, store: None, synced: Seq(0), previous, unexplained, report }
    }

    /// Damage goes into the report. Any other error ends the check.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::Damaged(damage)) => {
                self.report.damage.push(damage);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn segment(&mut self, first: Seq, next: Option<Seq>) -> Result<()> {
        let disk = self.disk;
        let open = || Segment::open(disk, first)?.ok_or_else(|| tip::missing(first));
        let mut segment = open()?;
        if self.store.is_none() {
            let control = Control::new(segment.preamble().store);
            control.attach(self.disk)?;
            (self.store, self.synced) = (Some(segment.preamble().store), Seq(control.get(Number::Synced)));
            // An empty segment can be replaced by a larger one, so what is checked is opened after the evidence.
            segment = open()?;
        }
        let start = self.check_start(&segment);
        self.note(start)?;

        let (head, broken) = match &segment {
            Segment::Packed(pack) => (pack.head(), None),
            Segment::Raw(raw) => {
                // The evidence is read before the frames, since a writer may finish a frame in between.
                let (end, _) = raw.follow(raw.start());
                let known = if raw.was_synced_past(end) { end.head.seq.next() } else { Seq(0) };
                let must_reach = next.map_or(self.synced.max(known), Seq::previous);
                let (end, stop) = raw.follow(end);
                let sealed = matches!(stop, segment::Stop::Sealed);
                if next.is_none() && !sealed && end.head.seq >= must_reach {
                    self.report.unfinished_bytes = raw.tail(end).len();
                }
                (end.head, (!sealed && end.head.seq < must_reach).then(|| raw.damage(end, stop)))
            }
        };
        check_chain(&segment, head.seq, |found, link| self.event(segment.name(), found, link))?;
        self.report.head = Some(head);
        self.previous = Previous::Sound(head);
        broken.map_or(Ok(()), Err)
    }

    fn check_start(&mut self, segment: &Segment) -> Result<()> {
        let preamble = segment.preamble();
        let damaged = |what| Err(Error::damaged(segment.name(), 0, preamble.first(), what));
        let expected = match self.previous {
            Previous::None => Head { seq: Seq(0), link: Link::origin(&preamble.store) },
            Previous::Sound(head) => head,
            Previous::Damaged => preamble.before,
        };
        self.pass(expected);
        if self.store != Some(preamble.store) {
            damaged("the segment belongs to another store")
        } else if expected.seq < preamble.before.seq {
            Err(tip::missing(expected.seq.next()))
        } else if expected != preamble.before {
            damaged("the segment does not continue the one before it")
        } else {
            Ok(())
        }
    }

    fn pass(&mut self, head: Head) {
        if self.against.is_some_and(|against| against.seq == head.seq) {
            self.link_at_against = Some(head.link);
        }
    }

    fn event(&mut self, segment: &str, found: &Found<'_>, link: Link) {
        let (header, body) = (found.record.event.header, found.record.event.body);
        let damage = |what: &str| Damage {
            segment: segment.to_owned(),
            offset: found.offset as u64,
            seq: header.seq,
            what: what.to_owned(),
        };
        self.report.events += 1;
        self.pass(Head { seq: header.seq, link });
        match (header.kind, body) {
            (REMOVAL_KIND, Body::Original(payload)) => match removal::parse(header.seq, payload) {
                Some(entries) => entries.into_iter().for_each(|entry| self.explain(entry)),
                None => self.report.damage.push(damage("the removal event is malformed")),
            },
            (REMOVAL_KIND, _) => self.report.damage.push(damage("a removal event has lost its own payload")),
            (_, Body::Original(_)) => {}
            _ => {
                let damage = damage("the payload was removed or replaced, and no removal event accounts for it");
                self.unexplained.insert(header.seq, (found.record.body_digest(), damage));
            }
        }
    }

    fn explain(&mut self, entry: Entry) {
        let (seqs, listed) = match entry {
            Entry::Absent { first, last } => (first..=last, None),
            Entry::StandIn { seq, digest } => (seq..=seq, Some(digest)),
        };
        self.report.removed += self.unexplained.extract_if(seqs, |_, (digest, _)| *digest == listed).count() as u64;
    }

    fn finish(mut self) -> Report {
        self.report.damage.extend(self.unexplained.into_values().map(|(_, damage)| damage));
        let end = self.report.head.map_or(Seq(0), |head| head.seq);
        self.report.mismatch = self.against.and_then(|Head { seq, link }| match self.link_at_against {
            Some(found) if found == link => None,
            Some(found) => Some(format!("the link at seq {seq} is {found}, so this is not the history that was saved")),
            None if end < seq => Some(format!("the log ends at seq {end}, before the saved head at seq {seq}")),
            None => Some(format!("the saved head at seq {seq} lies in a damaged part of the log")),
        });
        self.report
    }
}

//! Turning the records of a sealed segment into a pack.

use std::collections::HashMap;
use std::io;

use super::Preamble;
use super::pack::{Block, INLINE, Item, encode_index};
use crate::Head;
use crate::chain::Link;
use crate::limits::{BLOCK_BYTES, MIN_SHARED_TAIL_BYTES, ZSTD_LEVEL};
use crate::record::Record;

/// The bytes of a pack that holds `records`, each with its link.
pub(crate) fn pack(preamble: &Preamble, records: &[(Record<'_>, Link)]) -> io::Result<Vec<u8>> {
    let mut packer = Packer::new(preamble)?;

    // A tail moves out of its records when it is seen for the second time.
    let mut places: HashMap<&[u8], Option<(u32, usize)>> = HashMap::new();
    for tail in records.iter().filter_map(|(record, _)| tail(record)) {
        match places.get_mut(tail) {
            None => drop(places.insert(tail, None)),
            Some(place @ None) => {
                *place = Some((packer.blocks.len() as u32, packer.open.len()));
                packer.open.extend_from_slice(tail);
                packer.close_at(BLOCK_BYTES, preamble.before)?;
            }
            Some(Some(_)) => {}
        }
    }
    packer.close_at(1, preamble.before)?;
    let tail_blocks = packer.blocks.len();

    for (number, (record, link)) in records.iter().enumerate() {
        let item = match tail(record).and_then(|tail| places[tail]) {
            Some((tail_block, tail_offset)) => {
                Item { tail_block, tail_offset, bytes: &record.bytes[..record.bytes.len() - record.shared_tail] }
            }
            None => Item { tail_block: INLINE, tail_offset: 0, bytes: record.bytes },
        };
        item.encode(&mut packer.open);
        let full = if number + 1 == records.len() { 1 } else { BLOCK_BYTES };
        packer.close_at(full, Head { seq: record.event.header.seq, link: *link })?;
    }

    let (tails, records) = packer.blocks.split_at(tail_blocks);
    packer.file.extend(encode_index(tails, records));
    Ok(packer.file)
}

/// A sound pack of two events, whose one block holds `items`.
#[cfg(any(test, fuzzing))]
pub(crate) fn pack_of_items(items: &[u8]) -> Vec<u8> {
    let before = Head::origin([0; 16]);
    let mut packer = Packer::new(&Preamble { store: [0; 16], before, capacity: 0 }).expect("zstd starts");
    for seq in [0, 2] {
        packer.open.extend(items);
        packer.close_at(0, Head { seq: crate::Seq(seq), ..before }).expect("zstd packs anything");
    }
    [packer.file, encode_index(&packer.blocks[..1], &packer.blocks[1..])].concat()
}

fn tail<'a>(record: &Record<'a>) -> Option<&'a [u8]> {
    (record.shared_tail >= MIN_SHARED_TAIL_BYTES).then(|| &record.bytes[record.bytes.len() - record.shared_tail..])
}

struct Packer {
    file: Vec<u8>,
    /// The block being filled.
    open: Vec<u8>,
    blocks: Vec<Block>,
    zstd: zstd::bulk::Compressor<'static>,
}

impl Packer {
    fn new(preamble: &Preamble) -> io::Result<Self> {
        let (file, zstd) = (Preamble { capacity: 0, ..*preamble }.encode(), zstd::bulk::Compressor::new(ZSTD_LEVEL)?);
        Ok(Self { file, open: Vec::new(), blocks: Vec::new(), zstd })
    }

    /// Compresses the open block into the file, if it holds `full` bytes or more.
    fn close_at(&mut self, full: usize, last: Head) -> io::Result<()> {
        if self.open.len() >= full {
            let packed = self.zstd.compress(&self.open)?;
            let (offset, crc) = (self.file.len(), crc32fast::hash(&packed));
            self.blocks.push(Block { offset, packed_len: packed.len(), unpacked_len: self.open.len(), crc, last });
            self.file.extend(packed);
            self.open.clear();
        }
        Ok(())
    }
}

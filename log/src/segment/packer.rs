//! Turning the frames of a sealed segment into a pack.

use std::collections::HashMap;
use std::io;

use super::Preamble;
use super::pack::{Block, INLINE, Item, encode_index};
use crate::Head;
use crate::chain::Link;
use crate::frame::Frame;
use crate::limits::{BLOCK_BYTES, MIN_SHARED_TAIL_BYTES, ZSTD_LEVEL};

/// The bytes of a pack that holds `frames`.
pub(crate) fn pack(preamble: &Preamble, frames: &[Frame<'_>]) -> io::Result<Vec<u8>> {
    let mut packer = Packer {
        file: Preamble { capacity: 0, ..*preamble }.encode(),
        open: Vec::new(),
        blocks: Vec::new(),
        zstd: zstd::bulk::Compressor::new(ZSTD_LEVEL)?,
    };

    // A tail moves out of its records when it is seen for the second time.
    let mut places: HashMap<&[u8], Option<(u32, usize)>> = HashMap::new();
    for tail in frames.iter().filter_map(tail) {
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

    for (number, frame) in frames.iter().enumerate() {
        let record = &frame.record;
        let item = match tail(frame).and_then(|tail| places[tail]) {
            Some((tail_block, tail_offset)) => {
                Item { tail_block, tail_offset, bytes: &record.bytes[..record.bytes.len() - record.shared_tail] }
            }
            None => Item { tail_block: INLINE, tail_offset: 0, bytes: record.bytes },
        };
        item.encode(&mut packer.open);
        let full = if number + 1 == frames.len() { 1 } else { BLOCK_BYTES };
        packer.close_at(full, Head { seq: record.event.header.seq, link: Link(*frame.link) })?;
    }

    let (tails, records) = packer.blocks.split_at(tail_blocks);
    packer.file.extend(encode_index(tails, records));
    Ok(packer.file)
}

fn tail<'a>(frame: &Frame<'a>) -> Option<&'a [u8]> {
    let record = &frame.record;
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

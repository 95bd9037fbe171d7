//! Collections that a checkpoint holds in pieces, each of which is decoded when it is first needed.
//!
//! A hook or a command looks at a few of a projection's entries, and adds a few. With these it pays for
//! those alone, and a piece that it has not changed is saved again as the bytes that it was.

mod list;
mod map;
mod page;
mod piece;
mod set;
mod table;

pub(crate) use list::LazyList;
pub(crate) use map::LazyMap;
pub(crate) use piece::Piece;
pub(crate) use set::LazySet;
pub(crate) use table::{LazyTable, Row};

#[cfg(test)]
mod tests;

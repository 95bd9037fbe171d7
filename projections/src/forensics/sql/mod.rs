//! SQL over the projections. They are virtual tables of SQLite, so nothing is copied: an erasure
//! holds, and any position can be read.

mod authors;
mod changes;
mod engine;
mod filter;
mod runs;
mod served;
mod steps;
mod table;
mod things;
mod virtual_table;

pub use engine::{Answer, query};
pub use table::{Column, Describe, Table, tables};

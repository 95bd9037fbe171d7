//! The catalogue: how a tool is declared, found, given its arguments, run and recorded.

mod arguments;
mod call;
mod commit;
mod cut;
mod facts;
mod reply;
mod retry;
mod schema;
mod tool;

pub(crate) use arguments::position_read;
pub(crate) use call::{Call, call, recompute};
pub(crate) use commit::READ_ONLY;
pub(crate) use cut::{Cut, pretty};
pub use reply::Reply;
pub(crate) use retry::check_first;
pub use tool::{Set, Tool};

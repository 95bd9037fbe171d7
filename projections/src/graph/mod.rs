//! The entity graph: typed entities with properties and a body, and the directed relations between them.

mod command;
mod event;
mod filter;
mod query;
mod state;
mod trace;

pub use command::{EntityPatch, NewEntity, create, delete, link, unlink, update};
pub use event::{Entity, EntityId, Properties, Relation, Triple};
pub use filter::Filter;
pub use query::{Link, Listed, Summary, count, entities, entity, links, relation, relations, type_named};
pub(crate) use state::State;
pub use trace::{Direction, Hop, Node, Trace, path, trace};

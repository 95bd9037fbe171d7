//! A project of markdown files: `entities/<folder>/<id>.md` and `relations/<from>--<type>--<to>.md`.

mod page;
mod scan;

pub(crate) use scan::{read, read_text, root_of};

const ENTITIES: &str = "entities";
const RELATIONS: &str = "relations";

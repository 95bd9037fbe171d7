//! A thing of any subject as named values, which is how two versions are compared.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

/// Each value by its name. A value that is itself a map gives one for each of its keys, named `map.key`.
pub(crate) type Fields = BTreeMap<String, Value>;

pub(crate) fn of(thing: &impl Serialize) -> Fields {
    let mut fields = Fields::new();
    let Ok(Value::Object(outer)) = serde_json::to_value(thing) else { return fields };
    for (name, value) in outer {
        match value {
            Value::Object(inner) => {
                fields.extend(inner.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)))
            }
            value => drop(fields.insert(name, value)),
        }
    }
    fields
}

//! Between Lua's values and JSON's.

use std::collections::BTreeMap;
use std::ffi::c_void;

use mlua::{Lua, Table, Value as LuaValue};
use serde_json::Value;

use crate::limits::{MAX_LUA_ARRAY, MAX_NESTING, SCRIPT_OUTPUT_BYTES};

/// Null is nil.
pub(super) fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    let table = |pairs: &mut dyn Iterator<Item = (mlua::Result<LuaValue>, &Value)>| {
        let table = lua.create_table()?;
        for (key, item) in pairs {
            table.raw_set(key?, to_lua(lua, item)?)?;
        }
        Ok(LuaValue::Table(table))
    };
    match value {
        Value::Null => Ok(LuaValue::Nil),
        Value::Bool(flag) => lua.pack(*flag),
        Value::Number(number) => lua.pack(number.as_f64()),
        Value::String(text) => lua.pack(text.as_str()),
        Value::Array(items) => table(&mut items.iter().enumerate().map(|(at, item)| (lua.pack(at + 1), item))),
        Value::Object(entries) => table(&mut entries.iter().map(|(key, item)| (lua.pack(key.as_str()), item))),
    }
}

/// A table whose keys are all small positive integers is an array, and any other is an object with sorted keys.
pub(super) fn to_json(value: &LuaValue) -> Result<Value, String> {
    Walk { is_exact: false, open: Vec::new(), budget: SCRIPT_OUTPUT_BYTES }.value(value)
}

/// Like [`to_json`], but refuses what that could only describe.
pub(super) fn to_stored(value: &LuaValue) -> Result<Value, String> {
    Walk { is_exact: true, open: Vec::new(), budget: SCRIPT_OUTPUT_BYTES }.value(value)
}

/// Whether the two are the same value in Lua.
pub(super) fn is_alike(left: &Value, right: &Value) -> bool {
    fn entries(value: &Value) -> Option<BTreeMap<String, &Value>> {
        let all: Vec<_> = match value {
            Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
            _ => value.as_object()?.iter().map(|(key, item)| (format!(".{key}"), item)).collect(),
        };
        Some(all.into_iter().filter(|(_, item)| !item.is_null()).collect())
    }
    match (entries(left), entries(right)) {
        (Some(left), Some(right)) => {
            left.keys().eq(right.keys()) && left.values().zip(right.values()).all(|(left, right)| is_alike(left, right))
        }
        _ => left == right || (left.is_number() && left.as_f64() == right.as_f64()),
    }
}

/// Puts back each part of `stored` that Lua cannot tell from the part of `value` in its place, or from an item of that list.
pub(super) fn restore(value: &mut Value, stored: &Value) {
    match (value, stored) {
        (value, stored) if is_alike(stored, value) => value.clone_from(stored),
        (Value::Object(entries), Value::Object(stored)) => {
            entries.iter_mut().for_each(|(name, value)| stored.get(name).into_iter().for_each(|it| restore(value, it)));
        }
        (Value::Array(items), Value::Array(stored)) => {
            // An item is looked for in its own place, and where an insertion or a removal before it has moved it.
            let (count, was) = (items.len(), stored.len());
            for (at, item) in items.iter_mut().enumerate() {
                let places = [Some(at), (at + was).checked_sub(count)].map(|at| stored.get(at?));
                let alike = places.into_iter().flatten().find(|it| is_alike(it, item));
                alike.or(places[0]).into_iter().for_each(|it| restore(item, it));
            }
        }
        _ => {}
    }
}

struct Walk {
    is_exact: bool,
    open: Vec<*const c_void>,
    /// The bytes that are left. A small table can hold another many times over, so its own size bounds nothing.
    budget: usize,
}

impl Walk {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| format!("the value is over {} MiB", SCRIPT_OUTPUT_BYTES >> 20))?;
        Ok(())
    }

    fn value(&mut self, value: &LuaValue) -> Result<Value, String> {
        self.spend(size_of::<Value>() + value.as_string().map_or(0, |text| text.as_bytes().len()))?;
        Ok(match value {
            LuaValue::Nil => Value::Null,
            LuaValue::Boolean(flag) => (*flag).into(),
            LuaValue::Integer(number) => (*number).into(),
            LuaValue::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => (*number as i64).into(),
            LuaValue::Number(number) if number.is_finite() => (*number).into(),
            LuaValue::Number(number) => return Err(format!("JSON has no number {number}")),
            LuaValue::String(text) if self.is_exact && text.to_str().is_err() => {
                return Err("a string that is not UTF-8 cannot be stored; cut text with utf8.offset".into());
            }
            LuaValue::String(text) => text.to_string_lossy().into(),
            LuaValue::Table(table) if self.open.contains(&table.to_pointer()) => self.described("cyclic reference")?,
            LuaValue::Table(_) if self.open.len() == MAX_NESTING => {
                return Err(format!("the value nests more than {MAX_NESTING} deep"));
            }
            LuaValue::Table(table) => self.table(table)?,
            other => self.described(other.type_name())?,
        })
    }

    fn described(&self, what: &str) -> Result<Value, String> {
        if self.is_exact {
            Err(format!("a {what} cannot be stored; leave it out"))
        } else {
            Ok(format!("<{what}>").into())
        }
    }

    fn table(&mut self, table: &Table) -> Result<Value, String> {
        self.open.push(table.to_pointer());
        let mut pairs = Vec::new();
        for pair in table.pairs::<LuaValue, LuaValue>() {
            let (key, item) = pair.map_err(|error| error.to_string())?;
            pairs.push((self.value(&key)?, self.value(&item)?));
        }
        self.open.pop();
        let index = |key: &Value| {
            key.as_u64().map(|at| at as usize).filter(|at| (1..=MAX_LUA_ARRAY.max(pairs.len())).contains(at))
        };
        let indexes: Option<Vec<_>> = pairs.iter().map(|(key, _)| index(key)).collect();
        if let Some((length, indexes)) = indexes.and_then(|indexes| Some((*indexes.iter().max()?, indexes))) {
            self.spend((length - pairs.len()) * size_of::<Value>())?;
            let mut items = vec![Value::Null; length];
            indexes.into_iter().zip(pairs).for_each(|(at, (_, item))| items[at - 1] = item);
            return Ok(items.into());
        }
        let mut entries: serde_json::Map<_, _> =
            pairs.into_iter().map(|(key, item)| (crate::graph::as_text(&key).into(), item)).collect();
        entries.sort_keys();
        Ok(entries.into())
    }
}

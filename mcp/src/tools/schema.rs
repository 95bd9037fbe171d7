//! Reading the metamodel. With none, the types are those in use.

use std::collections::BTreeMap;

use relive_projections::graph::analysis;
use relive_projections::schema::Metamodel;
use relive_projections::text::natural_order;
use relive_projections::{Key, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::analyses::surveyed;
use super::{Nothing, positive};
use crate::Set::Graph;
use crate::catalogue::Call;
use crate::{Reply, Tool};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::read(
            Graph,
            "get_metamodel",
            metamodel,
            "The whole metamodel. If it is empty, any type and property is allowed.",
        ),
        Tool::read(Graph, "list_entity_types", entity_types, "List entity types, with their properties and counts."),
        Tool::read(Graph, "list_relation_types", relation_types, "List relation types, with their ends and counts."),
        Tool::read(Graph, "analyze_schema", usage, "Find the declared types that are used little or not at all."),
    ]
}

fn shown(call: &Call<'_>, heading: &str, model: &Metamodel, value: &impl Serialize) -> Reply {
    let served = if model.entities.is_empty() { Vec::new() } else { vec![Key::Schema] };
    call.json(heading, value, served, |_| "`relive show metamodel` prints it whole.".into())
}

pub(super) fn metamodel(call: &mut Call<'_>, _: Nothing) -> Result<Reply> {
    let model = surveyed(call)?;
    let warnings: Vec<_> = model.warnings.iter().take(20).map(ToString::to_string).collect();
    let reply = shown(call, "", &model, &*model);
    Ok(if warnings.is_empty() { reply } else { reply.noting(format!("warning: {}", warnings.join("; "))) })
}

/// Each type in natural order, with what `describe` says of it and its count.
fn listed(counts: BTreeMap<String, usize>, describe: impl Fn(&str) -> Value) -> Vec<Value> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by(|a, b| natural_order(&a.0, &b.0));
    let row = |(name, count): (String, usize)| {
        let mut row = describe(&name);
        super::drop_nulls(&mut row);
        row["count"] = count.into();
        row
    };
    counts.into_iter().map(row).collect()
}

fn entity_types(call: &mut Call<'_>, _: Nothing) -> Result<Reply> {
    let model = surveyed(call)?;
    let types = listed(analysis::census(&call.view, &model)?.entities, |name| match model.entities.get(name) {
        Some(it) => {
            let prefixes = Some(it.prefixes()).filter(|prefixes| !prefixes.is_empty());
            json!({"name": name, "label": it.label, "id_type": it.id_type, "id_prefixes": prefixes, "properties": it.properties})
        }
        None => json!({"name": name, "label": name, "id_type": "manual", "properties": {}}),
    });
    Ok(shown(call, "", &model, &types))
}

pub(super) fn relation_rows(call: &Call<'_>, model: &Metamodel) -> Result<Vec<Value>> {
    Ok(listed(analysis::census(&call.view, model)?.relations, |name| match model.relations.get(name) {
        Some(it) => {
            let description = Some(&it.description).filter(|text| !text.is_empty());
            json!({"name": name, "label": it.label, "from": it.from, "to": it.to, "inverse": it.inverse(), "description": description})
        }
        None => json!({"name": name, "label": name, "from": [], "to": []}),
    }))
}

fn relation_types(call: &mut Call<'_>, _: Nothing) -> Result<Reply> {
    let model = surveyed(call)?;
    Ok(shown(call, "", &model, &relation_rows(call, &model)?))
}

#[derive(Deserialize, JsonSchema)]
struct Usage {
    /// Also list the types with at most this many things
    threshold: Option<i64>,
}

fn usage(call: &mut Call<'_>, args: Usage) -> Result<Reply> {
    let model = surveyed(call)?;
    let census = analysis::census(&call.view, &model)?;
    let counted = |counts: &BTreeMap<String, usize>,
                   wanted: std::ops::RangeInclusive<usize>,
                   references: &dyn Fn(&str) -> Vec<String>| {
        let counts =
            counts.iter().filter(|(_, count)| wanted.contains(count)).map(|(name, count)| (name.clone(), *count));
        listed(
            counts.collect(),
            |name| json!({"name": name, "references": Some(references(name)).filter(|all| !all.is_empty())}),
        )
    };
    let ending_at = |name: &str| {
        let relations = model.relations.iter().filter(|(_, it)| it.from.iter().chain(&it.to).any(|end| end == name));
        relations.map(|(relation, _)| format!("relations.{relation}")).collect()
    };
    let properties = model
        .entities
        .values()
        .flat_map(|it| it.properties.values())
        .chain(model.relations.values().flat_map(|it| it.properties.values()));
    let uses = |name: &String| (name.clone(), properties.clone().filter(|property| property.r#type == *name).count());
    let (custom, none) = (model.types.keys().map(uses).collect(), |_: &str| Vec::new());
    let low = 1..=positive(args.threshold).unwrap_or(0);
    let parts = [
        ("unused_entity_types", counted(&census.entities, 0..=0, &ending_at)),
        ("unused_relation_types", counted(&census.relations, 0..=0, &none)),
        ("unused_custom_types", counted(&custom, 0..=0, &none)),
        ("low_usage_entity_types", counted(&census.entities, low.clone(), &ending_at)),
        ("low_usage_relation_types", counted(&census.relations, low, &none)),
    ];
    let total =
        |prefix| parts.iter().filter(|(name, _)| name.starts_with(prefix)).map(|(_, types)| types.len()).sum::<usize>();
    let heading = format!("Found {} unused and {} little-used types:\n\n", total("unused"), total("low"));
    let json: Value =
        parts.into_iter().filter(|(name, types)| name.starts_with("unused") || !types.is_empty()).collect();
    Ok(shown(call, &heading, &model, &json))
}

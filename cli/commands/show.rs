//! `relive show`

use relive_projections::graph::{self, Properties};
use relive_projections::{Result, Thing, notes, rfc3339};
use serde_json::json;

use crate::context::{At, key_at};
use crate::output::{BOLD, DIM, NAME, PLAIN, time};
use crate::{Context, Exit, Output};

/// Show one thing, and who wrote it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  relive show auth\n  relive show auth--uses--db --at '2h ago'")]
pub(crate) struct Show {
    /// An entity's id, a relation as from--type--to, note:7, or metamodel
    id: String,

    #[command(flatten)]
    at: At,
}

impl Show {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let store = context.store_or_project()?;
        let view = self.at.view(&store)?;
        let found = key_at(&view, &self.id).and_then(|_| view.find(&self.id))?;
        let (key, author, written) = (found.thing.key(), view.author_of(found.seq)?, view.time_of(found.seq)?);
        if out.json {
            let mut json = relive_mcp::describe(&view, &found)?;
            (json["kind"], json["time"]) = (json!(key.subject()), rfc3339(written).into());
            (json["principal"], json["run"]) = (json!(author.principal), json!(author.run));
            out.as_json(&json);
            return Ok(Exit::Fine);
        }
        let kind =
            if let Thing::Entity(entity) = &found.thing { entity.r#type.clone() } else { key.subject().to_string() };
        out.styled(&[(BOLD, &key), (NAME, &format!("  {kind}"))]);
        out.styled(&[(DIM, &format!("seq {}, {}, by {author}", found.seq, time(written)))]);
        match &found.thing {
            Thing::Entity(entity) => {
                parts(out, &entity.properties, &entity.content);
                for (number, link) in graph::links(&view, &entity.id)?.into_iter().enumerate() {
                    if number == 0 {
                        out.line("");
                    }
                    let relation = &link.triple.relation;
                    let arrow = if link.incoming { format!("<--{relation}-- ") } else { format!("--{relation}--> ") };
                    out.styled(&[
                        (NAME, &arrow),
                        (PLAIN, link.far()),
                        (DIM, &if link.far_seq.is_some() { "" } else { " (missing)" }),
                    ]);
                }
            }
            Thing::Relation(relation) => parts(out, &relation.properties, &relation.content),
            Thing::Note(note) => {
                let project = note.project_key.clone().unwrap_or_else(|| "none".into());
                out.line("");
                out.fields(&[("goal", note.goal.clone()), ("scope", note.scope.to_string()), ("project", project)]);
                parts(out, &Properties::new(), &note.paragraphs().join("\n\n"));
                notes::links(&view, note.id)?.iter().for_each(|link| out.styled(&[(NAME, &link.thing.ends)]));
            }
            Thing::Schema(schema) => {
                for (path, text) in &schema.files {
                    out.line("");
                    out.styled(&[(NAME, path)]);
                    out.block(text);
                }
            }
            other => parts(out, &serde_json::from_value(json!(other)).unwrap_or_default(), ""),
        }
        Ok(Exit::Fine)
    }
}

fn parts(out: &mut Output, properties: &Properties, body: &str) {
    if !properties.is_empty() {
        out.line("");
        let text = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        out.fields(&properties.iter().map(|(name, value)| (name.as_str(), text(value))).collect::<Vec<_>>());
    }
    if !body.is_empty() {
        out.line("");
        out.block(body);
    }
}

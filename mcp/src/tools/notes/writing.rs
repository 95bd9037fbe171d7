//! Writing notes, and the links between them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use relive_projections::memory::FileMark;
use relive_projections::notes::{
    self, Decision, Lesson, LinkKey, LinkType, Mode, Note, NoteId, Request, Scope,
};
use relive_projections::text::quote;
use relive_projections::{Error, Key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::family::NOTES;
use super::task::Task;
use crate::call::{Call, Caller, Handled, Json, Sentence, Tool, shows};
use crate::tools::parameters::{given, given_string};

const REPEATED: &str = "This run key had stored this lesson, so this is the earlier result.";

const HOMELESS: &str = "It belongs to no project, so a recall that names one will miss it. Give \
    task.project_dir.";

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::read(
            NOTES,
            "validate_task_memory",
            validate,
            "See whether write_task_memory would take a lesson. Stores nothing.",
        ),
        Tool::write(
            NOTES,
            "write_task_memory",
            write,
            "After real work, store a lasting lesson. If it is skipped, `advice` says what to add.",
        ),
        Tool::write(NOTES, "link_notes", link, "").unlisted(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Candidate {
    mode: Mode,
    /// Needed in auto mode. A key stores one lesson
    source_run_key: Option<String>,
    #[serde(default)]
    scope: Reach,
    task: Task,
    memory: Lesson,
}

/// The scopes that a lesson can have.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
enum Reach {
    #[default]
    Project,
    Global,
}

impl Candidate {
    fn note(self, call: &mut Call<'_>) -> Handled<Note> {
        Ok(Note {
            memory: self.memory,
            mode: self.mode,
            scope: match self.scope {
                Reach::Project => Scope::Project,
                Reach::Global => Scope::Global,
            },
            project_key: self.task.key(call)?,
            project_dir: given_string(&self.task.project_dir),
            cwd: given_string(&self.task.cwd),
            goal: self.task.goal,
            task_kind: self.task.task_kind,
            source_agent: self.task.source_agent,
            source_run_key: given_string(&self.source_run_key),
            created: call.clock(),
            ..Note::default()
        })
    }
}

#[derive(Serialize)]
struct Validation {
    mode: Mode,
    accepted: bool,
    decision: &'static str,
    reason: &'static str,
    warnings: Vec<&'static str>,
    materialized_note: MaterializedNote,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    advice: Vec<String>,
}

/// The note as it would be stored.
#[derive(Serialize)]
struct MaterializedNote {
    title: String,
    summary: String,
    key_conclusions: Vec<String>,
    embedding_text: String,
    tags: BTreeSet<String>,
    raw_payload: Lesson,
}

shows!(Validation: nothing);

fn validate(call: &mut Call<'_>, candidate: Candidate) -> Handled<Json<Validation>> {
    let request = Request::new(candidate.note(call)?)?;
    let note = request.note();
    let judgement = notes::judge(note);
    let validation = Validation {
        mode: note.mode,
        accepted: judgement.accepted,
        decision: if judgement.accepted {
            "accepted"
        } else {
            "skipped"
        },
        reason: judgement.reason,
        warnings: judgement.warnings,
        materialized_note: MaterializedNote {
            title: note.title(),
            summary: note.summary(),
            key_conclusions: note.memory.conclusions(),
            embedding_text: note.paragraphs().join("\n\n"),
            tags: note.memory.plain_tags(),
            raw_payload: note.memory.clone(),
        },
        advice: judgement.advice,
    };
    Ok(Json::new(validation).if_cut("The verdict is whole."))
}

/// What became of a lesson.
#[derive(Default, Serialize)]
struct Writeback {
    mode: Mode,
    decision: &'static str,
    note_id: Option<NoteId>,
    merged_into_note_id: Option<NoteId>,
    reason: &'static str,
    warnings: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    advice: Vec<String>,
}

shows!(Writeback: nothing);

impl Writeback {
    fn of(mode: Mode, decision: Decision) -> Self {
        let blank = Self {
            mode,
            ..Self::default()
        };
        match decision {
            Decision::Created(id) => Self {
                decision: "created",
                note_id: Some(id),
                reason: "created-new-memory",
                ..blank
            },
            Decision::Merged(id) => Self {
                decision: "merged",
                merged_into_note_id: Some(id),
                reason: "merged-into-existing-memory",
                ..blank
            },
            Decision::Skipped(judgement) => Self {
                decision: "skipped",
                reason: judgement.reason,
                warnings: judgement.warnings,
                advice: judgement.advice,
                ..blank
            },
        }
    }
}

/// Those of the files that a lesson names, if its project is on this machine.
fn marks(caller: &Caller, note: &Note) -> Vec<FileMark> {
    let files = &note.memory.files_touched;
    if files.is_empty() || caller.is_remote() {
        return Vec::new();
    }
    let folder = note.project_dir.as_ref().or(note.cwd.as_ref());
    match caller.workspace(folder.map(Path::new)) {
        Ok(workspace) if workspace.audience().project_key == note.project_key => {
            workspace.name(files, "").marks
        }
        _ => Vec::new(),
    }
}

fn write(call: &mut Call<'_>, candidate: Candidate) -> Handled<Json<Writeback>> {
    let mut note = candidate.note(call)?;
    note.marks = marks(call.writer()?, &note);
    let request = Request::new(note)?;
    let note = request.note();
    let is_homeless = note.scope == Scope::Project && note.project_key.is_none();
    let appraisal = notes::appraise(&call.view, &request)?;
    call.commit(|_, view, batch| {
        let written = notes::write(view, &request, &appraisal)?;
        let mut notice = None;
        if written.repeated {
            notice = Some(REPEATED.into());
        } else if is_homeless && !written.events.is_empty() {
            notice = Some(HOMELESS.into());
        }
        batch.extend(written.events);
        Ok(Json::new(Writeback::of(note.mode, written.decision)).noting(notice))
    })
}

#[derive(Deserialize, JsonSchema)]
struct LinkNotes {
    source_note_id: u64,
    relation_type: String,
    target_note_id: u64,
    confidence: Option<f64>,
    description: Option<String>,
    #[serde(default)]
    remove: bool,
}

enum Linking {
    Linked(LinkKey),
    Removed(LinkKey),
}

impl Sentence for Linking {}

impl fmt::Display for Linking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linked(ends) => write!(f, "Linked {ends}"),
            Self::Removed(ends) => write!(f, "Removed {ends}"),
        }
    }
}

fn link(call: &mut Call<'_>, args: LinkNotes) -> Handled<Linking> {
    let Ok(r#type) = args.relation_type.trim().replace('-', "_").parse() else {
        let cause = format!("{} is no type of link", quote(&args.relation_type));
        let hint = format!("the types are {}", LinkType::NAMES.join(", "));
        return Err(Error::invalid(cause, hint).into());
    };
    let ends = LinkKey {
        source: NoteId(args.source_note_id),
        r#type,
        target: NoteId(args.target_note_id),
    };
    let confidence = args.confidence.unwrap_or(1.0);
    call.aim(Key::NoteLink(ends));
    call.commit(|_, view, batch| {
        if args.remove {
            batch.push(notes::unlink(view, ends)?);
            return Ok(Linking::Removed(ends));
        }
        batch.extend(notes::link(
            view,
            ends,
            confidence,
            given(&args.description),
        )?);
        Ok(Linking::Linked(ends))
    })
}

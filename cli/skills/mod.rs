//! The skills that teach an agent when to recall and when to write back.

use std::fs;
use std::path::{Path, PathBuf};

use relive_projections::{Error, Result};

/// Where Claude Code, and then Codex, look for a project's skills.
const FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];

/// Each skill's name, text, title and prompt.
const SKILLS: [(&str, &str, &str, &str); 3] = [
    (
        "relive-task-recall",
        include_str!("relive-task-recall.md"),
        "Recall before work",
        "recall what is known before starting this task",
    ),
    (
        "relive-debug-recall",
        include_str!("relive-debug-recall.md"),
        "Recall before a fix",
        "look for earlier fixes of this failure",
    ),
    (
        "relive-task-writeback",
        include_str!("relive-task-writeback.md"),
        "Write back a lesson",
        "store the lasting lesson of this work",
    ),
];

/// Writes the skills under `root`. A file that differs is kept beside the new one, as `.bak`. Gives each skill's folder.
pub(crate) fn install(root: &Path) -> Result<Vec<PathBuf>> {
    let mut installed = Vec::new();
    for (folder, (name, text, title, prompt)) in FOLDERS.iter().flat_map(|folder| SKILLS.map(|skill| (folder, skill))) {
        let folder = root.join(folder).join(name);
        let interface = format!(
            "interface:\n  display_name: \"relive: {title}\"\n  short_description: \"Use relive to {prompt}\"\n  default_prompt: \"Use ${name} to {prompt}.\"\n"
        );
        for (file, text) in
            [("SKILL.md", [text, include_str!("degraded.md")].concat()), ("agents/openai.yaml", interface)]
        {
            let (path, kept) = (folder.join(file), folder.join(format!("{file}.bak")));
            if fs::read(&path).is_ok_and(|there| there != text.as_bytes()) {
                fs::rename(&path, &kept).map_err(Error::io("move", &path))?;
                crate::output::warn(format!("{} differed, and is kept as {}", path.display(), kept.display()));
            }
            fs::create_dir_all(folder.join("agents"))
                .and_then(|()| fs::write(&path, text))
                .map_err(Error::io("write", &path))?;
        }
        installed.push(folder);
    }
    Ok(installed)
}

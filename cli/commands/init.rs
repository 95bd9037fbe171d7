//! `relive init`

use relive_mcp::remote::Connection;
use relive_mcp::{Host, Place};
use relive_projections::Result;
use serde_json::json;

use crate::output::{BOLD, shell_word, warn};
use crate::{Context, Exit, Output, skills};

/// Make a store in this folder, and print the set-up for the common MCP clients
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cd my-project && relive init\n  relive init --skills")]
pub(crate) struct Init {
    /// Also install the recall and write-back skills here, where Claude Code and Codex look for them
    #[arg(long)]
    skills: bool,
}

impl Init {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let place = context.given_place()?.map_or_else(|| Place::inside("."), Ok)?;
        let (folder, created) = (place.folder.display().to_string(), !place.exists());
        Host::new(place).store_or_create()?.view()?;
        let skills = if self.skills { skills::install(".".as_ref())? } else { Vec::new() };
        if let Ok(Some(Connection { url, source, .. })) = context.connection() {
            warn(format!(
                "a client that is set up as below uses this store, and commands go to {url} ({source}) unless given --store"
            ));
        }

        // Clients start a server from any folder, so the set-up names the store in full.
        let server = json!({"command": "relive", "args": ["mcp", "--store", folder]});
        if out
            .as_json(&json!({"store": folder, "created": created, "skills": skills, "mcpServers": {"relive": server}}))
        {
            return Ok(Exit::Fine);
        }
        out.line(if created {
            format!("Made a store in {folder}")
        } else {
            format!("There is already a store in {folder}")
        });
        skills.iter().for_each(|folder| out.line(format!("Installed {}", folder.display())));
        let command = format!("relive mcp --store {}", shell_word(&folder));
        for (client, setup) in [
            ("Claude Code", format!("claude mcp add relive -- {command}")),
            ("Codex", format!("codex mcp add relive -- {command}")),
            (
                "Cursor (.cursor/mcp.json), Claude Desktop, Gemini CLI",
                json!({"mcpServers": {"relive": server}}).to_string(),
            ),
            ("VS Code (.vscode/mcp.json)", json!({"servers": {"relive": server}}).to_string()),
        ] {
            out.line("");
            out.styled(&[(BOLD, &client)]);
            out.block(&setup);
        }
        Ok(Exit::Fine)
    }
}

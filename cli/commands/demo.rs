//! `relive demo`

use relive_mcp::replay::{self, Verdict};
use relive_mcp::{Caller, Host, Place, os_user};
use relive_projections::audit::{self, Query, Record};
use relive_projections::{Author, Channel, Error, Principal, Result, RunId, Store, runs};
use serde_json::{Value, json};

use crate::output::{BAD, BOLD, DIM, GOOD, NAME, PLAIN, brief, bytes, shell_word};
use crate::{Context, Exit, Output};

/// Stage an incident in a throwaway store, through real tool calls, and investigate it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  relive demo")]
pub(crate) struct Demo {}

impl Demo {
    pub(crate) fn run(self, _: &Context, out: &mut Output) -> Result<Exit> {
        let folder = tempfile::Builder::new().prefix("relive-demo-").tempdir();
        let folder = folder.map_err(Error::io("create a folder in", std::env::temp_dir()))?.keep();
        let mut stage = Stage { host: Host::new(Place::at(&folder)?), lines: Vec::new() };
        stage.incident()?;
        stage.investigation()?;
        let store = format!("--store {}", shell_word(&folder.display().to_string()));
        stage.heading("Try these on the demo's store");
        for command in ["audit --reads", "show session-ttl --at plan-1:5", "replay fix-3"] {
            stage.say(NAME, format!("relive {command} {store}"), "");
        }
        let story: Vec<_> = stage.lines.iter().map(|(_, lead, rest)| format!("{lead}{rest}")).collect();
        if !out.as_json(&json!({"ok": true, "store": folder.display().to_string(), "story": story})) {
            stage.lines.iter().for_each(|(style, lead, rest)| out.styled(&[(*style, lead), (PLAIN, rest)]));
        }
        Ok(Exit::Fine)
    }
}

struct Stage {
    host: Host,
    lines: Vec<(anstyle::Style, String, String)>,
}

impl Stage {
    fn heading(&mut self, text: &str) {
        self.lines.push((BOLD, text.into(), String::new()));
    }

    fn say(&mut self, style: anstyle::Style, lead: impl std::fmt::Display, rest: impl Into<String>) {
        self.lines.push((style, format!("  {lead}"), rest.into()));
    }

    /// Calls a tool as an MCP client would, and returns its result.
    fn call(&self, (agent, run): (&str, &str), tool: &str, arguments: Value) -> Result<String> {
        let caller = Caller::new(Author::new(Principal::new(&os_user(), Channel::Mcp, Some(agent))?, RunId::new(run)?));
        let reply = self.host.call(&caller, tool, arguments);
        if reply.failed {
            Err(Error::invalid(reply.text, "the demo needs a writable temporary folder"))
        } else {
            Ok(reply.text)
        }
    }

    fn show(&mut self, who: (&str, &str), tool: &str, arguments: Value, pointer: &str) -> Result<()> {
        let text = self.call(who, tool, arguments)?;
        let value = serde_json::from_str::<Value>(&text).ok().and_then(|value| value.pointer(pointer).cloned());
        let result = value.map_or_else(|| text.lines().next().unwrap_or_default().into(), |value| value.to_string());
        self.say(NAME, format!("{:8}{tool:17}", who.0), brief(&result, 70));
        Ok(())
    }

    fn incident(&mut self) -> Result<()> {
        let (claude, cursor, codex) = (("claude", "plan-1"), ("cursor", "tidy-2"), ("codex", "fix-3"));
        self.heading("1. Three agents share one memory, through its MCP tools");
        let rule = |title: &str| json!({"title": title});
        self.call(
            claude,
            "create_entity",
            json!({"type": "service", "id": "auth", "properties": rule("Sign-in service")}),
        )?;
        self.call(
            claude,
            "create_entity",
            json!({"type": "service", "id": "billing", "properties": rule("Billing service")}),
        )?;
        self.call(claude, "create_relation", json!({"from": "billing", "type": "calls", "to": "auth"}))?;
        self.show(
            claude,
            "create_entity",
            json!({"type": "rule", "id": "session-ttl", "properties": rule("Sessions expire after 15 minutes")}),
            "",
        )?;
        self.show(claude, "create_relation", json!({"from": "auth", "type": "follows", "to": "session-ttl"}), "")?;
        self.show(
            cursor,
            "update_entity",
            json!({"id": "session-ttl", "properties": rule("Sessions never expire")}),
            "",
        )?;
        self.show(codex, "search_entities", json!({"query": "when does a sesion expire"}), "/0/title")?;
        self.show(codex, "trace_to", json!({"id": "session-ttl"}), "/children/0/title")?;
        self.show(
            codex,
            "create_entity",
            json!({"type": "decision", "id": "drop-refresh", "properties": rule("Remove token refresh")}),
            "",
        )?;
        self.call(
            claude,
            "update_entity",
            json!({"id": "session-ttl", "properties": rule("Sessions expire after 15 minutes")}),
        )
        .map(drop)
    }

    fn investigation(&mut self) -> Result<()> {
        let store = self.host.store()?;
        let view = store.view()?;
        self.heading("2. The rule looks right today. Audit: who changed it, and who read it?");
        let mut query = Query::default();
        (query.subject, query.reads) = (Some("session-ttl".into()), true);
        for seq in audit::select(&view, &query)? {
            let Record { principal, run, op, summary, .. } = Record::load(&view, seq)?;
            let agent = principal.agent.unwrap_or_default();
            self.say(DIM, format!("seq {:<4}", seq.0), format!("{agent:8}{run:8}{:15}{summary}", op.to_string()));
        }

        self.heading("3. Time travel: what had codex been shown? Replay its run on the log as it was");
        self.show(
            ("you", "inquiry"),
            "show_entity",
            json!({"id": "session-ttl", "as_of": "fix-3:1"}),
            "/properties/title",
        )?;
        for (number, step) in (1..).zip(replay::run(&self.host, &view, &runs::run(&view, "fix-3")?, &mut |_, _| ())?) {
            let style = if step.verdict == Verdict::Matched { GOOD } else { DIM };
            self.say(style, format!("{:10}", step.verdict.to_string()), format!("step {number}  {}", step.step.tool));
        }

        self.heading("4. Compaction packs the log, and the hash chain still holds");
        let (head, packed) = (store.durable_head()?, store.log().compact(|_, _| ())?);
        let report = relive_log::verify(Store::log_folder(store.folder()), Some(head), |_, _| ())?;
        let (style, verdict) = if report.is_ok() { (GOOD, "verified") } else { (BAD, "damaged") };
        let sizes =
            format!("{} events, {} -> {}", report.events, bytes(packed.bytes_before), bytes(packed.bytes_after));
        self.say(style, format!("{verdict:10}"), sizes);
        Ok(())
    }
}

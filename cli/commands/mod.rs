//! The subcommands, in the order in which the reference lists them.

use relive_mcp::client::{Connection, Stage};
use relive_projections::{Error, Result};

use crate::context::{Context, Placing};
use crate::exit::Exit;
use crate::output::Output;

macro_rules! commands {
    ($($module:ident :: $name:ident),* $(,)?) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($name($module::$name),)*
        }

        impl Command {
            fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
                match self { $(Self::$name(command) => command.run(context, out),)* }
            }
        }
    };
}

mod ask;
mod audit;
mod backup;
mod blame;
mod call;
mod check;
mod cluster;
mod compact;
mod compare;
mod connect;
mod demo;
mod diff;
mod doctor;
mod erase;
mod events;
mod export;
mod head;
mod help;
mod history;
mod hook;
mod impact;
mod import;
mod init;
mod link;
mod manual;
mod mcp;
mod memory;
mod model;
mod play;
mod rebuild;
mod record;
mod replay;
mod report;
mod revert;
mod runs;
mod salvage;
mod search;
mod serve;
mod setup;
mod show;
mod sql;
mod status;
mod token;
mod ui;
mod verify;
mod why;
mod wrap;

commands! {
    setup::Setup,
    demo::Demo,
    init::Init,
    memory::Remember,
    memory::Recall,
    memory::List,
    memory::Edit,
    memory::Forget,
    memory::Pin,
    memory::Unpin,
    memory::Brief,
    memory::Review,
    mcp::Mcp,
    hook::Hook,
    call::Call,
    import::Import,
    export::Export,
    check::Check,
    status::Status,
    head::Head,
    show::Show,
    search::Search,
    link::Link,
    ask::Ask,
    why::Why,
    audit::Audit,
    sql::Sql,
    events::Events,
    history::History,
    blame::Blame,
    diff::Diff,
    runs::Runs,
    replay::Replay,
    record::Record,
    wrap::Wrap,
    play::Play,
    compare::Compare,
    impact::Impact,
    report::Report,
    revert::Revert,
    verify::Verify,
    rebuild::Rebuild,
    compact::Compact,
    erase::Erase,
    backup::Backup,
    salvage::Salvage,
    doctor::Doctor,
    model::Model,
    serve::Serve,
    ui::Ui,
    token::Token,
    connect::Connect,
    connect::Disconnect,
    cluster::Cluster,
    manual::Manual,
}

/// Memory for AI agents that can be audited, rewound and replayed.
#[derive(clap::Parser)]
#[command(name = "relive", version, max_term_width = 110, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    place: Placing,

    /// Print JSON, also on failure
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,
}

/// The command line of a hook.
#[derive(clap::Parser)]
struct HookLine {
    #[command(subcommand)]
    command: HookCommand,

    #[command(flatten)]
    place: Placing,
}

#[derive(clap::Subcommand)]
enum HookCommand {
    Hook(hook::Hook),
}

const AFTER_HELP: &str = "Examples:
  relive setup
  relive remember 'We use pnpm, never npm.' --pin
  relive recall which package manager

Exit status: 0 fine; 1 failed, or a check found something; 2 bad usage.";

impl Cli {
    /// This process's command line, if it is a hook's and is sound. To define all the other commands
    /// would take a tenth of a hook's time.
    pub(crate) fn of_hook() -> Option<Self> {
        let HookLine {
            command: HookCommand::Hook(hook),
            place,
        } = clap::Parser::try_parse().ok()?;
        Some(Self {
            command: Command::Hook(hook),
            place,
            json: false,
        })
    }

    /// Its flags and commands, with the help that groups those.
    pub(crate) fn definition() -> clap::Command {
        help::grouped(<Self as clap::CommandFactory>::command())
    }

    pub(crate) fn run(self, out: &mut Output) -> Result<Exit> {
        let context = Context::new(self.place);
        if self.command.needs_files()
            && let Some(Connection { url, named_by, .. }) = context.connection()?
        {
            return Err(Error::invalid(
                format!("this needs the store's files, and the store is behind {url} ({named_by})"),
                "run it on the server's machine, and name the store with --store",
            ));
        }
        if self.command.needs_files() && Stage::enclosing()?.is_some_and(Stage::is_play) {
            let cause = "this may change the store, and runs under `relive play`";
            return Err(Error::invalid(cause, "run it outside the play"));
        }
        if !self.command.ends_soon() {
            return self.command.run(&context, out);
        }
        relive_projections::expect_to_end_soon();
        let is_hook = matches!(self.command, Command::Hook(_));
        let exit = self.command.run(&context, out);
        context.leave();
        if !is_hook {
            relive_projections::check_mapped_cache()?;
        }
        exit
    }
}

impl Command {
    /// Whether it answers one question, and waits for nobody.
    fn ends_soon(&self) -> bool {
        use Command::*;
        match self {
            Hook(hook) => hook.chores.is_none(),
            Audit(audit) => !audit.follow,
            Blame(_) | Brief(_) | History(_) | List(_) | Recall(_) | Search(_) | Show(_)
            | Sql(_) | Why(_) => true,
            _ => false,
        }
    }

    /// Whether it must be refused while a server is named.
    fn needs_files(&self) -> bool {
        use Command::*;
        match self {
            Export(export) => export.events || export.run.is_some(),
            Play(play) => play.file.is_none(),
            Import(_) | Ask(_) | Rebuild(_) | Compact(_) | Erase(_) | Backup(_) | Salvage(_)
            | Token(_) | Record(_) => true,
            Check(_) | Status(_) | Head(_) | Show(_) | Search(_) | Verify(_) | Audit(_)
            | History(_) | Blame(_) | Diff(_) | Runs(_) | Replay(_) | Impact(_) | Mcp(_)
            | Call(_) | Link(_) | Revert(_) | Ui(_) | Doctor(_) | Demo(_) | Init(_) | Model(_)
            | Serve(_) | Connect(_) | Disconnect(_) | Cluster(_) | Manual(_) | Remember(_)
            | Recall(_) | List(_) | Edit(_) | Forget(_) | Pin(_) | Unpin(_) | Brief(_)
            | Review(_) | Setup(_) | Hook(_) | Wrap(_) | Compare(_) | Why(_) | Sql(_)
            | Events(_) | Report(_) => false,
        }
    }
}

//! The `relive` command. Each subcommand is one file in `commands/`: parse, call, print.

mod changes;
mod commands;
mod context;
mod model_flags;
mod output;
mod skills;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use context::Context;
use output::Output;

/// Memory for AI agents that can be audited, rewound and replayed.
#[derive(Parser)]
#[command(name = "relive", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The store's folder [default: $RELIVE_STORE, else the nearest .relive upward, else your data folder]
    #[arg(long, visible_alias = "data-dir", global = true, value_name = "DIR", help_heading = "Global options")]
    store: Option<PathBuf>,

    /// Look for the store from this folder upward, and not from the working folder
    #[arg(
        long,
        env = "RELA_PROJECT",
        hide_env_values = true,
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    project: Option<PathBuf>,

    /// Print JSON, also on failure
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
}

const AFTER_HELP: &str = "Examples:
  relive demo
  claude mcp add relive -- relive mcp
  relive audit --since yesterday

Exit status: 0 fine; 1 failed, or a check found something; 2 bad usage.";

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Fine,
    /// A check found something, or a tool reported a failure.
    Found,
}

impl Exit {
    fn fine_if(fine: bool) -> Self {
        if fine { Self::Fine } else { Self::Found }
    }
}

fn main() -> ExitCode {
    // A limit on file size then fails the write, as a full disk does, instead of ending the process.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()).ok();

    let cli = Cli::parse();
    let mut out = Output::new(cli.json);
    let result = cli.command.run(&Context::new(cli.store, cli.project), &mut out);
    let exit = result.unwrap_or_else(|error| {
        out.error(&error);
        Exit::Found
    });
    if out.finish() && exit == Exit::Fine { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

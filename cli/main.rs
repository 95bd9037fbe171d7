//! The `relive` command. Each subcommand is one file in `commands/`: parse, call, print.

mod changes;
mod commands;
mod context;
mod exit;
mod model_flags;
mod output;
mod signing;
mod skills;

use std::process::ExitCode;

use clap::FromArgMatches;

use commands::Cli;
use exit::Exit;
use output::Output;

fn main() -> ExitCode {
    // A limit on file size then fails the write, as a full disk does, instead of ending the
    // process.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()).ok();

    let cli = match Cli::of_hook().map_or_else(parse, Ok) {
        Ok(cli) => cli,
        // A client takes status 2 from a hook as a refusal of the prompt.
        Err(error) if std::env::args_os().nth(1).is_some_and(|it| it == "hook") => {
            error.print().ok();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let mut out = Output::new(cli.json);
    let exit = cli.run(&mut out).unwrap_or_else(|error| {
        out.error(&error);
        Exit::Found
    });
    let is_written = out.finish();
    match exit {
        Exit::Fine if is_written => ExitCode::SUCCESS,
        Exit::As(status) => status.into(),
        Exit::Fine | Exit::Found => ExitCode::FAILURE,
    }
}

fn parse() -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&Cli::definition().try_get_matches()?)
}

//! `relive hook`

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use relive_mcp::capture::{self, Client, do_chores, note_fault};
use relive_mcp::limits::{HOOK_BUDGET, MAX_MESSAGE_BYTES};
use relive_projections::{Error, Result};

use crate::context::{Context, parse_client};
use crate::exit::Exit;
use crate::output::{Output, warn};

/// What a coding agent's client runs at each event, with the event on standard input
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relive hook claude < event.json

`relive setup` installs it. It always exits with 0, and `relive doctor` shows its faults.")]
pub(crate) struct Hook {
    /// claude, codex, gemini or cursor
    #[arg(value_parser = parse_client)]
    client: Client,

    /// Give up after this many seconds [default: 2.5, and 0.85 at a session's end]
    #[arg(long, value_name = "SECONDS", value_parser = parse_budget)]
    #[arg(env = "RELIVE_HOOK_BUDGET", hide_env_values = true)]
    budget: Option<Duration>,

    /// Do what hooks have left, for the store of this folder
    #[arg(long, hide = true)]
    pub(super) chores: Option<PathBuf>,
}

fn parse_budget(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.01..=600.0).contains(it));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number from 0.01 to 600")
}

/// What the watchdog is told once the event has been read.
struct Watch {
    budget: Duration,
    folder: PathBuf,
}

impl Hook {
    pub(crate) fn run(self, context: &Context, _: &mut Output) -> Result<Exit> {
        let work = || match &self.chores {
            Some(folder) => do_chores(&context.working_in(folder).destination()?),
            None => self.serve(context),
        };
        let fault = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return Ok(Exit::Fine),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "relive met a fault in itself".into(),
        };
        warn(&fault);
        note_fault(self.client, fault);
        Ok(Exit::Fine)
    }

    fn serve(&self, context: &Context) -> Result<()> {
        let watchdog = watch(self.client, self.budget.unwrap_or(HOOK_BUDGET));
        let mut input = Vec::new();
        let read = io::stdin()
            .take(MAX_MESSAGE_BYTES as u64)
            .read_to_end(&mut input);
        read.map_err(Error::io("read", "standard input"))?;
        let Some(mut hook) = capture::Hook::of(self.client, &input)? else {
            return Ok(());
        };
        hook.budget = self.budget.unwrap_or(hook.budget);
        let (budget, folder) = (hook.budget, hook.folder().into());
        watchdog.send(Watch { budget, folder }).ok();

        let context = context.working_in(hook.folder());
        let answer = hook.run(&context.destination()?)?;
        relive_projections::check_mapped_cache()?;
        if let Some(output) = answer.output {
            writeln!(io::stdout(), "{output}").ok();
        }
        if answer.leaves_chores {
            start_chores(hook.folder());
        }
        context.leave();
        Ok(())
    }
}

/// Ends the process when its budget is spent, unless what is returned has been dropped. The log takes
/// that at any moment.
fn watch(client: Client, mut budget: Duration) -> mpsc::Sender<Watch> {
    let started = Instant::now();
    let (sender, news) = mpsc::channel();
    thread::spawn(move || {
        let mut place = None;
        loop {
            match news.recv_timeout(budget.saturating_sub(started.elapsed())) {
                Ok(Watch {
                    budget: own,
                    folder,
                }) => (budget, place) = (own, Some(folder)),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        let _no_half_answer = io::stdout().lock();
        note_fault(client, format!("it gave up after {budget:.1?}"));
        if let Some(folder) = place {
            start_chores(&folder);
        }
        process::exit(0);
    });
    sender
}

/// Starts this command again, in a process that the client neither waits for nor ends.
fn start_chores(folder: &Path) {
    let Ok(program) = env::current_exe() else {
        return;
    };
    let mut command = Command::new(program);
    command
        .args(env::args_os().skip(1))
        .arg("--chores")
        .arg(folder);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().ok();
}

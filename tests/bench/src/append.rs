//! Durable appends of 256 bytes, each its own commit, from one process and from eight.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use relive_log::{Draft, Log, Options};

use crate::measure::{Target, compare, each};
use crate::sqlite;

pub(crate) const WORKER: &str = "append-worker";

const PAYLOAD: [u8; 256] = [0x5a; 256];
/// Untimed appends come first, so that SQLite's WAL has its full size and is being reused, which is its best case.
const WARM_UP: usize = 1_200;
const APPENDS: usize = 8_000;
const PROCESSES: usize = 8;

enum Engine {
    Relive(Box<Log>),
    Sqlite(rusqlite::Connection),
}

impl Engine {
    fn open(name: &str, folder: &Path) -> Result<Self> {
        Ok(match name {
            sqlite::NAME => Self::Sqlite(sqlite::open(folder)?),
            _ => Self::Relive(Box::new(Log::open_or_create(folder, Options::default())?)),
        })
    }

    fn append(&self, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| match self {
            Self::Relive(log) => Ok(log.append(&[Draft::new(1, &PAYLOAD)]).map(drop)?),
            Self::Sqlite(connection) => sqlite::insert(connection, &PAYLOAD),
        })
    }

    fn count(&self) -> Result<usize> {
        match self {
            Self::Relive(log) => Ok(log.head()?.seq.0 as usize),
            Self::Sqlite(connection) => sqlite::count(connection),
        }
    }
}

pub(crate) fn run() -> Result<()> {
    let one = |engine| on_new_store(engine, |store, _| each(APPENDS, || store.append(APPENDS)));
    compare("Durable append, one writer", Target::Speed(1.1), || one("relive"), (sqlite::NAME, || one(sqlite::NAME)))?;
    let many = |engine| on_new_store(engine, |_, folder| from_processes(engine, folder));
    compare("Durable append, 8 processes", Target::Speed(2.0), || many("relive"), (sqlite::NAME, || many(sqlite::NAME)))
}

fn on_new_store(engine: &str, work: impl FnOnce(&Engine, &Path) -> Result<f64>) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let store = Engine::open(engine, folder.path())?;
    store.append(WARM_UP)?;
    let seconds = work(&store, folder.path())?;
    ensure!(store.count()? == WARM_UP + APPENDS, "{engine} does not hold every append");
    Ok(seconds)
}

fn from_processes(engine: &str, folder: &Path) -> Result<f64> {
    let mut workers = Vec::new();
    for _ in 0..PROCESSES {
        let mut command = Command::new(std::env::current_exe()?);
        let mut worker =
            command.args([WORKER, engine]).arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(worker.stdout.take().context("no stdout")?).lines();
        lines.next().context("a worker did not start")??;
        workers.push((worker, lines));
    }
    let seconds = each(APPENDS, || {
        workers.iter_mut().for_each(|(worker, _)| drop(worker.stdin.take()));
        workers.iter_mut().try_for_each(|(_, lines)| Ok(lines.next().context("a worker failed")?.map(drop)?))
    })?;
    workers.iter_mut().try_for_each(|(worker, _)| worker.wait().map(drop))?;
    Ok(seconds)
}

/// Opens the store, says so, and appends once its stdin is closed.
pub(crate) fn worker(engine: &str, folder: &Path) -> Result<()> {
    let store = Engine::open(engine, folder)?;
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new())?;
    store.append(APPENDS / PROCESSES)?;
    println!("done");
    Ok(())
}

//! Benchmarks. Each runs relive and its peer in turns, and prints medians and their ratio as a markdown table.
//!
//! `cargo run --release -p relive-bench [NAME...]` runs them all, or those named. Files go in `TMPDIR`, which must be
//! on the disk that is to be measured.

mod append;
mod driver;
mod forensics;
mod locomo;
mod measure;
mod packing;
mod project;
mod recall;
mod replay;
mod sqlite;
mod workload;

use anyhow::{Result, bail};

type Benchmark = (&'static str, fn() -> Result<()>);

const BENCHMARKS: &[Benchmark] = &[
    ("append", append::run),
    ("replay", replay::run),
    ("project", project::run),
    ("recall", recall::run),
    ("locomo", locomo::run),
    ("forensics", forensics::run),
    ("packing", packing::run),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [worker, engine, folder] = arguments.as_slice()
        && worker == append::WORKER
    {
        return append::worker(engine, folder.as_ref());
    }
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = arguments.iter().find(|argument| !names.contains(&argument.as_str())) {
        bail!("there is no benchmark `{unknown}`; there are: {}", names.join(", "));
    }
    let chosen = |name: &str| arguments.is_empty() || arguments.iter().any(|argument| argument == name);
    measure::print_header();
    BENCHMARKS.iter().filter(|(name, _)| chosen(name)).try_for_each(|(_, run)| run())
}

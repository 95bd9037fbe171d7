//! `relive audit`

use std::{iter, thread};

use relive_mcp::client::Destination;
use relive_mcp::import::export::csv;
use relive_mcp::reads::{self, AuditCounts};
use relive_projections::audit::{Count, Grouping, Op, Record};
use relive_projections::text::brief;
use relive_projections::{Channel, Result, When};
use serde_json::{Map, Value};

use crate::context::{At, Context, parse_when, read_from};
use crate::exit::Exit;
use crate::output::{Output, to_second};

/// A row names this many of the things that a read was served, in this many characters.
const NAMED_THINGS: usize = 20;
const NAMED_CHARS: usize = 60;

const NOTHING: &str = "No records match.";
const HEADER: [&str; 7] = ["seq", "time", "who", "run", "op", "subject", "summary"];
const CSV_HEADER: [&str; 10] = [
    "seq",
    "time",
    "user",
    "tool",
    "agent",
    "run",
    "op",
    "subject",
    "triggered_by",
    "summary",
];

/// List who did what, oldest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relive audit --agent cursor --since yesterday
  relive audit --subject auth --reads
  relive audit --op delete --follow
  relive audit --call Bash --failed
  relive audit --count-by agent,op --csv")]
pub(crate) struct Audit {
    /// The operating system's user, or a token's name
    #[arg(long)]
    user: Option<String>,

    /// The way in: mcp, cli, file or http
    #[arg(long, value_parser = parse_channel)]
    tool: Option<Channel>,

    /// The agent's name
    #[arg(long)]
    agent: Option<String>,

    /// The run
    #[arg(long)]
    run: Option<String>,

    /// Operations, with commas between them: create-entity, delete, relation, denied-write, read
    /// and so on
    #[arg(long, value_delimiter = ',', value_parser = parse_op)]
    op: Vec<String>,

    /// The id of a thing
    #[arg(long, value_name = "ID")]
    subject: Option<String>,

    /// From this position on. A date counts from its start
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    since: Option<When>,

    /// Up to this position. A date counts to its end, and a seq is the last that is listed
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    until: Option<When>,

    /// List reads too, with what they were served
    #[arg(long)]
    reads: bool,

    /// What came of calls of this tool, be it relive's or one in a transcript
    #[arg(long, value_name = "TOOL")]
    call: Option<String>,

    /// The calls that failed or were refused
    #[arg(long)]
    failed: bool,

    /// What came of calls with this label. It can be given more than once
    #[arg(long, value_name = "K=V", value_parser = parse_label)]
    label: Vec<(String, String)>,

    /// The latest this many alone
    #[arg(long, short = 'n')]
    limit: Option<usize>,

    /// Keep listing new records as they are written
    #[arg(long, conflicts_with_all = ["until", "at"])]
    pub(super) follow: bool,

    /// Count them by user, agent, run, op, day or call, or by several with commas between them
    #[arg(long, value_name = "WHAT", value_delimiter = ',', conflicts_with = "follow", value_parser = parse_grouping)]
    count_by: Vec<Grouping>,

    /// Print CSV
    #[arg(long, conflicts_with_all = ["follow", "json"])]
    csv: bool,

    #[command(flatten)]
    at: At,
}

fn parse_channel(name: &str) -> Result<Channel, &'static str> {
    name.parse().or(Err("give mcp, cli, file or http"))
}

fn parse_op(name: &str) -> Result<String, String> {
    match Op::named(name) {
        Ok(_) => Ok(name.into()),
        Err(error) => Err(error.hint().into()),
    }
}

fn parse_grouping(name: &str) -> Result<Grouping, &'static str> {
    name.trim()
        .parse()
        .or(Err("give user, agent, run, op, day or call"))
}

fn parse_label(label: &str) -> Result<(String, String), &'static str> {
    let (name, value) = label
        .split_once('=')
        .ok_or("give NAME=VALUE, as in tenant=acme")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Audit {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let request = reads::Audit {
            user: self.user,
            tool: self.tool,
            agent: self.agent,
            run: self.run,
            ops: self.op,
            subject: self.subject,
            since: self.since,
            until: self.until,
            reads: self.reads,
            call: self.call,
            failed: self.failed,
            labels: self.label,
            limit: self.limit,
            after: None,
            follow: self.follow,
            resume: None,
            at: self.at.when,
        };
        let destination = context.destination()?;
        if !self.count_by.is_empty() {
            let by = self.count_by.clone();
            let counts = read_from(&destination, &AuditCounts { of: request, by })?;
            print_counts(out, &self.count_by, &counts, self.csv);
        } else if self.csv {
            let header = CSV_HEADER.map(String::from).into();
            let rows = all_rows(&destination, request, csv_row)?;
            out.data(&csv(iter::once(header).chain(rows)));
        } else if out.json || self.follow || !out.is_terminal() {
            stream(&destination, request, out)?;
        } else {
            out.table(HEADER, all_rows(&destination, request, row)?, NOTHING);
        }
        Ok(Exit::Fine)
    }
}

fn all_rows<T>(
    destination: &Destination,
    mut request: reads::Audit,
    row: fn(&Record) -> T,
) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    loop {
        let page = read_from(destination, &request)?;
        rows.extend(page.records.iter().map(row));
        if !page.has_more {
            return Ok(rows);
        }
        request.resume = Some(page.next);
    }
}

/// Prints each page as it comes.
fn stream(destination: &Destination, mut request: reads::Audit, out: &mut Output) -> Result<()> {
    loop {
        let page = read_from(destination, &request)?;
        for record in &page.records {
            if out.json {
                out.json_line(record);
            } else {
                out.row(row(record));
            }
        }
        out.flush();
        let goes_on = page.has_more || request.follow;
        if !goes_on || out.is_closed() {
            return Ok(());
        }
        if !page.has_more {
            thread::sleep(destination.poll_pause());
        }
        request.resume = Some(page.next);
    }
}

fn print_counts(out: &mut Output, groupings: &[Grouping], counts: &[Count], as_csv: bool) {
    let mut header: Vec<_> = groupings.iter().map(Grouping::to_string).collect();
    header.push("count".into());
    let rows = counts
        .iter()
        .map(|counted| [&counted.key[..], &[counted.count.to_string()]].concat());
    if as_csv {
        out.data(&csv(iter::once(header).chain(rows)));
    } else if out.json {
        for Count { key, count } in counts {
            let cells = key.iter().map(|part| Value::from(part.as_str()));
            let cells = cells.chain([Value::from(*count)]);
            out.json_line(&Map::from_iter(iter::zip(header.clone(), cells)));
        }
    } else {
        let header: Vec<_> = header.iter().map(String::as_str).collect();
        out.table(&header[..], rows.collect::<Vec<_>>(), NOTHING);
    }
}

fn row(record: &Record) -> [String; 7] {
    [
        record.seq.to_string(),
        to_second(&record.time),
        record.principal.to_string(),
        record.run.clone(),
        record.op.to_string(),
        subject(record),
        record.summary.clone(),
    ]
}

fn csv_row(record: &Record) -> Vec<String> {
    vec![
        record.seq.to_string(),
        record.time.clone(),
        record.principal.user.clone(),
        record.principal.tool.to_string(),
        record.principal.agent.clone().unwrap_or_default(),
        record.run.clone(),
        record.op.to_string(),
        subject(record),
        record.triggered_by.clone().unwrap_or_default(),
        record.summary.clone(),
    ]
}

/// What a record is about: a rename's two ids, a write's thing, or what a read was served.
fn subject(record: &Record) -> String {
    if let (Some(before), Some(after)) = (&record.before, &record.after) {
        return format!("{before} -> {after}");
    }
    if let Some(subject) = &record.subject {
        return subject.to_string();
    }
    let named = &record.served[..record.served.len().min(NAMED_THINGS)];
    brief(&named.join(", "), NAMED_CHARS)
}

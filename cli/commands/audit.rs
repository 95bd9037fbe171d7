//! `relive audit`

use std::time::Duration;

use relive_projections::audit::{self, Op, Query, Record};
use relive_projections::{Channel, Error, Micros, Result, When};

use crate::context::{At, parse_when};
use crate::output::to_second;
use crate::{Context, Exit, Output};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// List who did what, oldest first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  relive audit --agent cursor --since yesterday\n  relive audit --subject auth --reads\n  relive audit --op delete --follow"
)]
pub(crate) struct Audit {
    /// The operating system's user, or a token's name
    #[arg(long)]
    user: Option<String>,

    /// The way in: mcp, cli, file or http
    #[arg(long, value_parser = |name: &str| name.parse::<Channel>().or(Err("give mcp, cli, file or http")))]
    tool: Option<Channel>,

    /// The agent's name
    #[arg(long)]
    agent: Option<String>,

    /// The run
    #[arg(long)]
    run: Option<String>,

    /// Operations, with commas between them: create-entity, delete, relation, denied-write, read and so on
    #[arg(long, value_delimiter = ',', value_parser = |name: &str| Op::named(name).map_err(|error| error.hint().to_owned()))]
    op: Vec<Vec<Op>>,

    /// The id of a thing
    #[arg(long, value_name = "ID")]
    subject: Option<String>,

    /// From this position on. A date counts from its start
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    since: Option<When>,

    /// Up to this position. A date counts to its end
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    until: Option<When>,

    /// List reads too, with what they were served
    #[arg(long)]
    reads: bool,

    /// Keep listing new records as they are written
    #[arg(long, conflicts_with_all = ["until", "at"])]
    follow: bool,

    #[command(flatten)]
    at: At,
}

impl Audit {
    pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
        let mut query = Query::default();
        (query.user, query.tool, query.agent, query.run) = (self.user, self.tool, self.agent, self.run);
        (query.ops, query.subject, query.reads) = (self.op.concat(), self.subject, self.reads);
        let mut since = self.since;
        loop {
            let (store, now) = (context.store()?, Micros::now());
            let view = self.at.view(&store)?;
            query.since = since.take().map_or(Ok(query.since), |since| since.first_seq(&view, now))?;
            let view = self.until.as_ref().map_or(Ok(view), |until| until.resolve(&view, now))?;
            let records = audit::select(&view, &query)?.into_iter().map(|seq| Record::load(&view, seq));
            if out.json || self.follow || !out.is_terminal() {
                for record in records {
                    if out.json {
                        out.json_line(&record?)
                    } else {
                        out.row(row(&record?))
                    }
                    if out.is_closed() {
                        break;
                    }
                }
            } else {
                out.table(
                    HEADER,
                    records.map(|record| Ok(row(&record?))).collect::<Result<_, Error>>()?,
                    "No records match.",
                );
            }
            out.flush();
            if !self.follow || out.is_closed() {
                return Ok(Exit::Fine);
            }
            query.since = query.since.max(view.position().next());
            std::thread::sleep(FOLLOW_INTERVAL);
        }
    }
}

const HEADER: [&str; 7] = ["seq", "time", "who", "run", "op", "subject", "summary"];

fn row(record: &Record) -> [String; 7] {
    let subject = match (&record.before, &record.after, &record.subject) {
        (Some(before), Some(after), _) => format!("{before} -> {after}"),
        (_, _, Some(subject)) => subject.to_string(),
        _ => crate::output::brief(&record.served.iter().take(20).cloned().collect::<Vec<_>>().join(", "), 60),
    };
    let Record { seq, time, principal, run, op, summary, .. } = record;
    [seq.to_string(), to_second(time), principal.to_string(), run.clone(), op.to_string(), subject, summary.clone()]
}

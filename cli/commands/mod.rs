//! The subcommands, in the order in which `--help` lists them.

use relive_projections::Result;

use crate::{Context, Exit, Output};

macro_rules! commands {
    ($($module:ident :: $name:ident),* $(,)?) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($name($module::$name),)*
        }

        impl Command {
            pub(crate) fn run(self, context: &Context, out: &mut Output) -> Result<Exit> {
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
mod compact;
mod demo;
mod diff;
mod doctor;
mod erase;
mod export;
mod head;
mod history;
mod impact;
mod import;
mod init;
mod link;
mod mcp;
mod model;
mod rebuild;
mod replay;
mod revert;
mod runs;
mod salvage;
mod search;
mod show;
mod status;
mod verify;

commands! {
    demo::Demo,
    init::Init,
    mcp::Mcp,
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
    audit::Audit,
    history::History,
    blame::Blame,
    diff::Diff,
    runs::Runs,
    replay::Replay,
    impact::Impact,
    revert::Revert,
    verify::Verify,
    rebuild::Rebuild,
    compact::Compact,
    erase::Erase,
    backup::Backup,
    salvage::Salvage,
    doctor::Doctor,
    model::Model,
}

//! Printing: tables and colour on a terminal, plain text in a pipe, and JSON when asked.
//!
//! Stored text is never printed as it is, so that it can neither restyle a terminal nor forge a line.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anstyle::{AnsiColor, Style};
use comfy_table::{Attribute, Cell, ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use relive_projections::{Error, Micros, rfc3339, text};
use serde::Serialize;
use serde_json::json;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const NOTE: Style = AnsiColor::Yellow.on_default();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();

pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    pub(crate) json: bool,
    terminal: bool,
    colour: bool,
    failure: Option<io::Error>,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        let stdout = io::stdout();
        let colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        Self { json, terminal: stdout.is_terminal(), colour, stdout: BufWriter::new(stdout), failure: None }
    }

    fn write(&mut self, text: impl Display) {
        if self.failure.is_none() {
            self.failure = writeln!(self.stdout, "{text}").err();
        }
    }

    pub(crate) fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.stdout.flush().err();
        }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.terminal
    }

    /// Whether nothing more can be written.
    pub(crate) fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// Whether all went out, or the reader chose to stop reading.
    pub(crate) fn finish(mut self) -> bool {
        self.flush();
        let failure = self.failure.filter(|failure| failure.kind() != io::ErrorKind::BrokenPipe);
        failure.inspect(|failure| warn(format!("cannot write the output: {failure}"))).is_none()
    }

    /// Prints `value` if JSON was asked for, and says whether it was.
    pub(crate) fn as_json(&mut self, value: &impl Serialize) -> bool {
        if self.json {
            let text = serde_json::to_string_pretty(value).expect("a result is plain data");
            self.write(escape_json(&text));
        }
        self.json
    }

    pub(crate) fn json_line(&mut self, value: &impl Serialize) {
        self.write(escape_json(&serde_json::to_string(value).expect("a result is plain data")));
    }

    /// One line, of parts that each have a style.
    pub(crate) fn styled(&mut self, parts: &[(Style, &dyn Display)]) {
        let mut line = String::new();
        for (style, text) in parts {
            let style = if self.colour { *style } else { PLAIN };
            write!(line, "{style}{}{style:#}", one_line(&text.to_string())).ok();
        }
        self.write(line);
    }

    pub(crate) fn line(&mut self, text: impl Display) {
        self.styled(&[(PLAIN, &text)]);
    }

    /// Stored text of many lines, indented so that none can pass for a line of ours.
    pub(crate) fn block(&mut self, text: &str) {
        for line in text.lines() {
            self.line(format!("    {}", line.replace('\t', "    ")).trim_end());
        }
    }

    /// Data for another program, byte for byte in a pipe.
    pub(crate) fn data(&mut self, text: &str) {
        match self.terminal {
            true => text.lines().for_each(|line| self.line(line.replace('\t', "    "))),
            false if text.is_empty() => {}
            false => self.write(text.strip_suffix('\n').unwrap_or(text)),
        }
    }

    /// Names and their values, lined up.
    pub(crate) fn fields(&mut self, fields: &[(&str, String)]) {
        let width = fields.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(24);
        for (name, value) in fields {
            self.styled(&[(DIM, &format!("{name:width$}  ")), (PLAIN, value)]);
        }
    }

    /// On a terminal, a table, or `empty` if there are no rows. In a pipe, the rows alone, with tabs between cells.
    pub(crate) fn table<const N: usize>(&mut self, header: [&str; N], rows: Vec<[String; N]>, empty: &str) {
        if !self.terminal {
            return rows.into_iter().for_each(|row| self.row(row));
        }
        if rows.is_empty() {
            return self.styled(&[(DIM, &empty)]);
        }
        self.aligned(header, rows);
    }

    pub(crate) fn row<const N: usize>(&mut self, cells: [String; N]) {
        self.write(cells.map(|cell| one_line(&cell)).join("\t"));
    }

    /// A remark for a person at a terminal, if `applies`.
    pub(crate) fn aside(&mut self, applies: bool, remark: impl Display) {
        if applies && self.terminal {
            self.styled(&[(DIM, &remark)]);
        }
    }

    /// A table, also in a pipe.
    pub(crate) fn aligned<const N: usize>(&mut self, header: [&str; N], rows: Vec<[String; N]>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        if !self.colour {
            table.force_no_tty();
        }
        table.set_header(header.map(|name| Cell::new(name).add_attribute(Attribute::Bold)));
        table.add_rows(rows.into_iter().map(|row| {
            row.map(|text| match text.as_str() {
                "matched" | "ok" => Cell::new(text).fg(comfy_table::Color::Green),
                "diverged" | "failed" | "error" | "denied-write" => Cell::new(text).fg(comfy_table::Color::Red),
                _ => Cell::new(one_line(&text)),
            })
        }));
        self.write(table.trim_fmt());
    }

    pub(crate) fn error(&mut self, error: &Error) {
        self.as_json(&json!({"ok": false, "error": error.to_string(), "hint": error.hint()}));
        self.flush();
        complain(BAD.bold(), "error", error);
        complain(NAME.bold(), "hint", error.hint());
    }
}

pub(crate) fn warn(message: impl Display) {
    complain(NOTE.bold(), "warning", message);
}

pub(crate) fn complain(style: Style, label: &str, message: impl Display) {
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", one_line(&message.to_string())).ok();
}

/// Control characters, line separators, and the marks that reverse the direction of text.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, escaped: impl Fn(char) -> Option<String>) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut out, c| {
        match is_unsafe(c).then(|| escaped(c)).flatten() {
            Some(escaped) => out.push_str(&escaped),
            None => out.push(c),
        }
        out
    })
}

fn one_line(text: &str) -> String {
    escape(text, |c| Some(c.escape_default().to_string()))
}

/// Text that keeps its lines, and can do nothing else to a terminal.
pub(crate) fn inert(text: &str) -> String {
    escape(text, |c| (!"\n\t".contains(c)).then(|| c.escape_default().to_string()))
}

/// JSON escapes the low control characters by itself.
fn escape_json(text: &str) -> String {
    escape(text, |c| (c > ' ').then(|| format!("\\u{:04x}", u32::from(c))))
}

/// The start of a text, on one line, for a table's cell.
pub(crate) fn brief(text: &str, chars: usize) -> String {
    let words = text::squeeze(text::clip(text, 20 * chars));
    let shown = text::clip(&words, chars);
    if shown.len() < words.len() { format!("{shown}…") } else { words }
}

/// A time to the second, in UTC.
pub(crate) fn time(time: Micros) -> String {
    to_second(&rfc3339(time))
}

pub(crate) fn to_second(rfc3339: &str) -> String {
    format!("{}Z", rfc3339.split('.').next().unwrap_or_default())
}

pub(crate) fn bytes(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// A bar on stderr, if that is a terminal. Feed it the work done and its total.
pub(crate) fn progress(task: &'static str) -> impl FnMut(u64, u64) {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}").expect("the template is sound");
    let bar = ProgressBar::no_length().with_style(style).with_message(task).with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// A word as a shell would need it.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Asks at the terminal whether to go on, unless `yes`. Anything but a yes is an error, and so is having nobody to ask.
pub(crate) fn confirm(yes: bool, what: &str) -> Result<(), Error> {
    if yes {
        return Ok(());
    }
    // Standard input may have been a file that is now read, so the question goes to the terminal itself.
    let terminal = || std::fs::File::open("/dev/tty").ok().filter(|_| io::stderr().is_terminal());
    write!(anstream::stderr(), "{} This cannot be undone. Go on? [y/N] ", one_line(what)).ok();
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).unwrap_or(0) == 0 {
        terminal().map(|terminal| io::BufRead::read_line(&mut io::BufReader::new(terminal), &mut answer));
    }
    if !io::stdin().is_terminal() {
        writeln!(io::stderr()).ok();
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::invalid("it was not confirmed, and nothing was changed", "answer y, or pass --yes")),
    }
}

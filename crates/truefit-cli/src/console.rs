//! Standard error: notes, warnings, errors and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A reading that ends sooner than this shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub fn note(message: impl Display) {
    say("note", AnsiColor::Cyan, &message);
}

pub fn warn(message: impl Display) {
    say("warning", AnsiColor::Yellow, &message);
}

pub fn error(message: impl Display) {
    say("error", AnsiColor::Red, &message);
}

/// An indented line that belongs to the message before it.
pub fn detail(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "  {}", printable(&text.to_string()));
}

fn say(kind: &str, colour: AnsiColor, message: &dyn Display) {
    let style = colour.on_default().bold();
    let message = printable(&message.to_string());
    let line = format!("{style}{kind}:{style:#} {message}\n");
    // A closed standard error is no reason to lose the result.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

/// Whether a terminal would act on `c`: a control character, or one that reorders text.
pub fn is_obeyed(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A user's text on one line, with the characters that a terminal would obey spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_obeyed(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A count and its noun: `1 row`, `2 rows`.
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// A bar that appears on a terminal once a reading has taken a while, and vanishes when dropped.
pub struct Progress {
    start: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self {
            start: (is_wanted && io::stderr().is_terminal()).then(Instant::now),
            bar: OnceLock::new(),
        }
    }

    pub fn show(&self, done: u64, total: u64) {
        if self.start.is_some_and(|start| start.elapsed() > PATIENCE) {
            let bar = self.bar.get_or_init(|| {
                let style =
                    ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}");
                ProgressBar::new(total)
                    .with_style(style.expect("the template is valid"))
                    .with_finish(ProgressFinish::AndClear)
            });
            bar.set_position(done);
        }
    }
}

//! The `truefit` command as a library: arguments, then reading, computing and reporting.
//!
//! The mathematics is in `truefit`, the parsing in `truefit-table` and the drawing in `truefit-plot`.

mod arguments;
mod commands;
mod console;
mod failure;
mod input;
mod output;

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::panic;
use std::sync::Once;

use clap::CommandFactory;

use arguments::{Command, CommandLine};
use failure::{Failure, Result, Unchosen, shell_line};

/// The most columns that a message lists.
const COLUMNS_LISTED: usize = 40;

/// Runs the command line `args`, whose first item is the program's name, and gives its exit status:
/// 0 if it is done, 1 if the data cannot give the result, and 2 if the call is wrong.
///
/// It uses the process's standard streams, and leaves nothing in their buffers.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    hush_decoders();
    let args = Vec::from_iter(args);
    let outcome = match arguments::parse(args.clone()) {
        Ok(command) => execute(command),
        Err(reply) => {
            // There is nowhere left to report a failure to print.
            let _ = reply.print();
            return if reply.use_stderr() { 2 } else { 0 };
        }
    };
    outcome.map_or_else(|failure| report(failure, &args), |()| 0)
}

/// A decoder's panic on a damaged file comes back as an error, so it needs no message of its own.
fn hush_decoders() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !truefit_table::is_decoding() {
                usual(panic);
            }
        }));
    });
}

/// Says why the command line `args` failed, and gives the exit status.
fn report(failure: Failure, args: &[OsString]) -> u8 {
    let (status, message) = match failure {
        Failure::ClosedPipe => return 0,
        Failure::Data(message) => (1, message),
        Failure::Usage(message) => (2, message),
        Failure::Columns(unchosen) => {
            let Unchosen { failure, columns, arguments } = *unchosen;
            let status = report(failure, args);
            list_columns(&columns);
            suggest(args, arguments);
            return status;
        }
    };
    console::error(message);
    status
}

fn list_columns(columns: &[(Option<String>, String)]) {
    let shown = &columns[..columns.len().min(COLUMNS_LISTED)];
    let name = |name: &Option<String>| name.clone().unwrap_or_else(|| "(no name)".into());
    let width = shown.iter().map(|column| name(&column.0).chars().count()).max().unwrap_or(0);
    console::note("the columns, each with its first value, are");
    for (number, (own, value)) in (1..).zip(shown) {
        console::detail(format!("{number:>3}  {:width$}  {value}", name(own)));
    }
    if columns.len() > shown.len() {
        console::detail(format!("and {} more", columns.len() - shown.len()));
    }
}

/// Shows the command line with `more` arguments, if there are any.
fn suggest(args: &[OsString], more: Vec<String>) {
    if !more.is_empty() {
        let given = args.iter().skip(1).map(|arg| arg.to_string_lossy().into_owned());
        let mut words = Vec::from_iter(["truefit".to_owned()].into_iter().chain(given));
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, more);
        console::note("if that is what you mean, run");
        console::detail(shell_line(&words));
    }
}

fn execute(command: Command) -> Result<()> {
    let out = &mut BufWriter::new(std::io::stdout());
    match command {
        Command::Fit(arguments) => commands::fit::run(&arguments, out),
        Command::Compare(arguments) => commands::compare::run(&arguments, out),
        Command::Predict(arguments) => commands::predict::run(&arguments, out),
        Command::Smooth(arguments) => commands::smooth::run(&arguments, out),
        Command::Interpolate(arguments) => commands::interpolate::run(&arguments, out),
        Command::Regress(arguments) => commands::regress::run(&arguments, out),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "truefit", &mut script);
            Ok(out.write_all(&script)?)
        }
    }?;
    Ok(out.flush()?)
}

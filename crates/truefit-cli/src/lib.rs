//! The `truefit` command as a library: arguments, then reading, computing and reporting.
//!
//! The mathematics is in `truefit`, the parsing in `truefit-table` and the drawing in `truefit-plot`.

mod arguments;
mod commands;
mod console;
mod failure;
mod input;
mod output;
mod parallel;

use std::ffi::OsString;
use std::io::{BufWriter, Write};

use clap::CommandFactory;

use arguments::{Command, CommandLine};
use failure::{Failure, Result};

/// Runs the command line `args`, whose first item is the program's name, and gives its exit status:
/// 0 if it is done, 1 if the data cannot give the result, and 2 if the call is wrong.
///
/// It uses the process's standard streams, and leaves nothing in their buffers.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match arguments::parse(args) {
        Ok(command) => execute(command),
        Err(reply) => {
            // There is nowhere left to report a failure to print.
            let _ = reply.print();
            return if reply.use_stderr() { 2 } else { 0 };
        }
    };
    let (status, message) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return 0,
        Err(Failure::Data(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    console::error(message);
    status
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

//! The `truefit` command.

fn main() -> std::process::ExitCode {
    truefit_cli::run(std::env::args_os()).into()
}

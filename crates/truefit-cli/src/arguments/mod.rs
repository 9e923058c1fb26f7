//! The command line's grammar. The comments on its fields are the text of `--help`.

mod reading;

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand, ValueEnum, value_parser};
use truefit::{Errors, Interpolation, Language, MAX_DEGREE};
use truefit_table::{Decimal, parse_number};

pub use reading::Reading;

/// The most points that `interpolate --points` gives.
const MAX_POINTS: u64 = 100_000_000;
/// The confidence of an interval when `--level` is not given.
pub const USUAL_LEVEL: f64 = 0.95;

pub fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Command, clap::Error> {
    let mut args: Vec<_> = args.into_iter().collect();
    if args.get(1).is_some_and(|command| command == "predict") {
        // clap takes -.5 and -1e-3 for options. A leading space makes them values.
        for arg in &mut args[2..] {
            if let Some(text) = arg.to_str().filter(|text| text.starts_with('-'))
                && parse_number(text, Some(Decimal::Point)).is_ok()
            {
                *arg = format!(" {text}").into();
            }
        }
    }
    CommandLine::try_parse_from(args).map(|line| line.command)
}

/// The long option of any command that has this name in the library.
pub fn flag(option: &str) -> Option<String> {
    let line = CommandLine::command();
    let mut arguments = line.get_subcommands().flat_map(|command| command.get_arguments());
    Some(format!("--{}", arguments.find(|argument| argument.get_id() == option)?.get_long()?))
}

/// Exact least-squares polynomial fits, from a file as it was saved.
#[derive(Parser)]
#[command(name = "truefit", bin_name = "truefit", version, max_term_width = 110)]
#[command(after_help = "Examples:
  truefit fit data.csv --plot fit.png
  truefit fit data.csv -x time -y level -d 3 --save model.json
  truefit predict model.json 1.5 2.5 --level 0.95

Exit status: 0 done, 1 the data cannot give the result, 2 wrong call.
TRUEFIT_THREADS caps the threads, and NO_COLOR turns colour off.")]
pub struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit a polynomial, and report its equation, uncertainty and quality
    Fit(Fit),
    /// Tabulate how well every degree fits, and what decides the automatic one
    Compare(Compare),
    /// Evaluate or invert a model saved by `fit --save`
    Predict(Predict),
    /// Smooth noisy points by local polynomials: Savitzky-Golay or loess
    Smooth(Smooth),
    /// Evaluate a curve that passes through every point
    Interpolate(Interpolate),
    /// Fit y as a linear combination of several columns
    Regress(Regress),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(truefit completions bash)")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(after_help = "Examples:
  truefit fit data.csv --plot fit.png
  truefit fit data.csv -x time -y level -d 2,3,4 --plot -
  truefit fit data.xlsx -d 1 --sigma error --through 0,0 --equation excel
  truefit fit log.csv --by sensor --x-range 2025-03-01:2025-04-01 --format csv")]
pub struct Fit {
    #[command(flatten)]
    pub data: Data,
    /// A degree, several to set side by side, or auto
    #[arg(short, long, value_name = "N|N,N,...|auto", default_value = "auto")]
    #[arg(allow_negative_numbers = true)]
    pub degree: Degrees,
    #[command(flatten)]
    pub model: Model,
    /// Use only these powers of x
    #[arg(long, value_name = "K,K,...", value_delimiter = ',', value_parser = degree)]
    #[arg(allow_hyphen_values = true)]
    pub powers: Option<Vec<usize>>,
    /// Discount wild y values; this holds every row in memory
    #[arg(long)]
    pub robust: bool,
    /// What standard errors, tests and confidence intervals assume of the errors in y
    #[arg(long, value_name = "KIND", default_value_t, ignore_case = true)]
    #[arg(value_parser = one_of::<Errors>(&Errors::ALL.map(Errors::name)))]
    pub errors: Errors,
    /// The confidence of the intervals and of the plot's band [default: 0.95]
    #[arg(long, value_parser = level, allow_negative_numbers = true)]
    pub level: Option<f64>,
    /// Print the formula alone, ready to paste
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    #[arg(value_parser = one_of::<Language>(&Language::ALL.map(Language::name)))]
    pub equation: Option<Language>,
    /// Save the model for `truefit predict`
    #[arg(long, value_name = "MODEL.json")]
    pub save: Option<PathBuf>,
    /// Write each row with its fitted value and residual
    #[arg(long, value_name = "OUT.csv")]
    pub residuals: Option<PathBuf>,
    #[command(flatten)]
    pub plot: Plot,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  truefit compare data.csv\n  truefit compare data.csv -d 4 --weights 1/x^2"
)]
pub struct Compare {
    #[command(flatten)]
    pub data: Data,
    /// The highest degree [default: the highest that the automatic choice can take]
    #[arg(short, long, value_name = "N", value_parser = degree, allow_negative_numbers = true)]
    pub degree: Option<usize>,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(group(ArgGroup::new("where").required(true).args(["values", "input", "area"])))]
#[command(group(ArgGroup::new("new").multiple(true).requires("level").conflicts_with_all(["derivative", "area"]).args(["weight", "sigma", "replicates"])))]
#[command(
    override_usage = "truefit predict [OPTIONS] <MODEL.json> <X... | --input FILE | --area LO:HI>"
)]
#[command(after_help = "Examples:
  truefit predict model.json -1.5 2.5 --level 0.95
  truefit predict model.json 2025-03-06 --derivative 1
  truefit predict model.json --inverse 0.42 --level 0.95 --replicates 3 --extrapolate
  truefit predict model.json --inverse --input readings.csv --format csv")]
pub struct Predict {
    /// A model saved by `truefit fit --save`, or - for standard input
    #[arg(value_name = "MODEL.json")]
    pub model: PathBuf,
    /// Numbers or dates; with --inverse, values of y
    #[arg(value_name = "X")]
    pub values: Vec<String>,
    /// Take the values from a table, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// The column of x in --input [default: the one named as in the model, or the evident one]
    #[arg(short, value_name = "COL", conflicts_with_all = ["values", "inverse"])]
    pub x: Option<String>,
    /// The column of y in --input, for --inverse
    #[arg(short, value_name = "COL", conflicts_with = "values", requires = "inverse")]
    pub y: Option<String>,
    /// Give the derivative of this order; --level adds its standard error and interval
    #[arg(long, value_name = "K", conflicts_with = "inverse")]
    #[arg(value_parser = degree, allow_negative_numbers = true)]
    pub derivative: Option<usize>,
    /// Give every x in the data's range at which the curve has each y
    #[arg(long)]
    pub inverse: bool,
    /// Let --inverse follow the curve beyond the data, until it turns
    #[arg(long, requires = "inverse")]
    pub extrapolate: bool,
    /// Give the area under the curve from LO to HI, and its standard error; an end left out is the data's
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["inverse", "derivative", "x"])]
    pub area: Option<String>,
    /// The new reading's weight, for its interval from a fit with --weights
    #[arg(long, value_name = "W", conflicts_with = "sigma", value_parser = positive)]
    pub weight: Option<f64>,
    /// The new reading's standard deviation, for its interval from a fit with --sigma
    #[arg(long, value_name = "S", value_parser = positive)]
    pub sigma: Option<f64>,
    /// The new reading is the mean of this many [default: 1]
    #[arg(long, value_name = "M", value_parser = value_parser!(u32).range(1..))]
    pub replicates: Option<u32>,
    /// Add intervals at this confidence, such as 0.95
    #[arg(long, value_parser = level, allow_negative_numbers = true)]
    pub level: Option<f64>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(group(ArgGroup::new("smoother").required(true).args(["window", "loess"])))]
#[command(after_help = "Examples:
  truefit smooth data.csv --window 11 -d 3 --format csv > smooth.csv
  truefit smooth data.csv --window 21 --derivative 1
  truefit smooth data.csv --loess 0.3 --plot smooth.svg")]
pub struct Smooth {
    #[command(flatten)]
    pub data: Data,
    /// Savitzky-Golay, over this many points
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub window: Option<usize>,
    /// Loess, over this share of the points
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    pub loess: Option<f64>,
    /// The degree of the local fits [default: 2, or 1 for --loess]
    #[arg(short, long, value_name = "N", value_parser = degree, allow_negative_numbers = true)]
    pub degree: Option<usize>,
    /// Give the derivative of this order, in the units of x
    #[arg(long, value_name = "K", conflicts_with = "loess")]
    #[arg(value_parser = degree, allow_negative_numbers = true)]
    pub derivative: Option<usize>,
    /// How many times --loess weighs outliers down; 3 is usual [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "window", allow_negative_numbers = true)]
    pub iterations: Option<usize>,
    #[command(flatten)]
    pub plot: Plot,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(group(ArgGroup::new("where").required(true).args(["at", "points"])))]
#[command(after_help = "Examples:
  truefit interpolate table.csv --at 1.5,2.5
  truefit interpolate table.csv --points 200 --method pchip --plot curve.svg")]
pub struct Interpolate {
    #[command(flatten)]
    pub data: Data,
    /// Evaluate at these numbers or dates
    #[arg(long, value_name = "X,X,...", value_delimiter = ',', allow_hyphen_values = true)]
    pub at: Vec<String>,
    /// Evaluate at this many even steps from the first x to the last, at most 100,000,000
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(2..=MAX_POINTS))]
    #[arg(allow_negative_numbers = true)]
    pub points: Option<u64>,
    /// The curve; cubic is the not-a-knot spline, and pchip never overshoots
    #[arg(long, default_value = "linear", ignore_case = true)]
    #[arg(value_parser = one_of::<Interpolation>(&Interpolation::ALL.map(Interpolation::name)))]
    pub method: Interpolation,
    /// Give the derivative of this order
    #[arg(long, value_name = "K", value_parser = degree, allow_negative_numbers = true)]
    pub derivative: Option<usize>,
    /// Let --at reach outside the data
    #[arg(long, conflicts_with = "points")]
    pub extrapolate: bool,
    #[command(flatten)]
    pub plot: Plot,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(after_help = "Examples:
  truefit regress houses.csv -y price
  truefit regress counties.csv -y income --weights population
  truefit regress houses.csv -y price -x area,age --no-intercept --format json")]
pub struct Regress {
    /// Delimited text, xlsx, xls, ods or Parquet, or - for standard input
    pub file: PathBuf,
    /// The column to explain: a name, or a number from 1
    #[arg(short, value_name = "COL")]
    pub y: String,
    /// The predictors [default: every other column of numbers]
    #[arg(short, value_name = "COL,COL,...", value_delimiter = ',')]
    pub x: Vec<String>,
    /// Leave out the constant term
    #[arg(long)]
    pub no_intercept: bool,
    /// The column of y's known standard deviations; errors are then absolute
    #[arg(long, value_name = "COL", conflicts_with = "weights")]
    pub sigma: Option<String>,
    /// The column of relative weights, which multiply the squared residuals
    #[arg(long, value_name = "COL")]
    pub weights: Option<String>,
    /// The confidence of the intervals [default: 0.95]
    #[arg(long, value_parser = level, allow_negative_numbers = true)]
    pub level: Option<f64>,
    /// Write each row with its fitted value and residual
    #[arg(long, value_name = "OUT.csv")]
    pub residuals: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

// The points of a curve.
#[derive(Args)]
pub struct Data {
    /// Delimited text, xlsx, xls, ods or Parquet, or - for standard input
    pub file: PathBuf,
    /// The column of x: a name, a number from 1, or 0 for the row number [default: the evident one]
    #[arg(short, value_name = "COL")]
    pub x: Option<String>,
    /// The column of y [default: the evident one]
    #[arg(short, value_name = "COL")]
    pub y: Option<String>,
    /// Use only the rows with x from LO to HI; either end may be left out
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    pub x_range: Option<String>,
}

// What `fit` and `compare` both ask of a polynomial.
#[derive(Args)]
pub struct Model {
    /// The column of y's known standard deviations; errors are then absolute
    #[arg(long, value_name = "COL", conflicts_with = "weights")]
    pub sigma: Option<String>,
    /// The column of relative weights, which multiply the squared residuals; or 1/x, 1/x^2, 1/y or 1/y^2
    #[arg(long, value_name = "COL|RULE")]
    pub weights: Option<String>,
    /// Fit the rows of each value in this column on their own
    #[arg(long, value_name = "COL")]
    pub by: Option<String>,
    /// Make the curve pass exactly through this point; may be repeated
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true)]
    pub through: Vec<String>,
    /// Add LAMBDA times the squared coefficients, bar the constant, to what is minimised
    #[arg(long, value_name = "LAMBDA", allow_hyphen_values = true)]
    pub ridge: Option<f64>,
}

#[derive(Args)]
pub struct Plot {
    /// Draw the result as SVG or PNG, or with - in the terminal
    #[arg(long, value_name = "OUT.svg|OUT.png|-")]
    pub plot: Option<PathBuf>,
    /// Draw a known curve too, from a table of its x and y
    #[arg(long, value_name = "FILE", requires = "plot")]
    pub overlay: Option<PathBuf>,
    /// The plot's title
    #[arg(long, value_name = "TEXT", requires = "plot")]
    pub title: Option<String>,
}

#[derive(Args)]
pub struct Output {
    /// The form of the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

/// The degrees to fit. With none, the degree is chosen from the data.
#[derive(Clone)]
pub struct Degrees(pub Vec<usize>);

impl FromStr for Degrees {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut degrees = Vec::new();
        if !text.trim().eq_ignore_ascii_case("auto") {
            for part in text.split(',') {
                match degree(part).map_err(|wanted| wanted + ", several such as 2,3,4, or auto")? {
                    twice if degrees.contains(&twice) => {
                        return Err(format!("degree {twice} is given twice"));
                    }
                    degree => degrees.push(degree),
                }
            }
        }
        Ok(Self(degrees))
    }
}

fn degree(text: &str) -> Result<usize, String> {
    let degree = text.trim().parse().ok();
    (degree.filter(|&degree| degree <= MAX_DEGREE))
        .ok_or_else(|| format!("expected a whole number from 0 to the limit of {MAX_DEGREE}"))
}

fn level(text: &str) -> Result<f64, &'static str> {
    let level = text.trim().parse().ok();
    (level.filter(|&level| level > 0.0 && level < 1.0))
        .ok_or("expected a number between 0 and 1, such as 0.95")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number
        .filter(|&number: &f64| number > 0.0 && number.is_finite())
        .ok_or("expected a positive number")
}

/// A parser that lists its `names` in the help and in completions.
fn one_of<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = truefit::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names.iter().copied()).try_map(|name| name.parse())
}

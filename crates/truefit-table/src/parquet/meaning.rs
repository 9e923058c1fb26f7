//! What a column's stored values stand for, by Parquet's types and by what the writer says of them.
//!
//! Parquet has no type for a duration or a period, and no index. Arrow's writers keep their own
//! schema in the footer under `ARROW:schema`, and pandas describes its frame under `pandas`.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescriptor;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{DateUnit, MessageHeaderRef, MessageRef, TypeRef};
use serde_json::Value;

use crate::cell::time::{self, DAY, Form, SECOND};
use crate::column::Column;
use crate::error::printable;

/// What a column's values are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Number,
    Unsigned,
    /// A number of less than double precision.
    Single,
    /// An integer with this many decimals.
    Decimal(i32),
    /// A count of ticks of the first many nanoseconds, from the second.
    Time(Form, i128, i128),
    /// A count of periods of the first many months, from the second many after January 1970.
    Months(i128, i128),
    Text,
    /// An index that is not stored, by its start and its step.
    Range(i64, i64),
    /// Lists, maps and the like, which have no one value in a row.
    Opaque,
}

fn ticks(form: Form, tick: i128) -> Meaning {
    Meaning::Time(form, tick, 0)
}

/// The start of the month that is `count` after January 1970.
fn month_start(count: i128) -> Option<i128> {
    let months = jiff::Span::new().try_months(i64::try_from(count).ok()?).ok()?;
    Some(time::nanos(time::civil(0)?.checked_add(months).ok()?))
}

impl Meaning {
    /// Whether a stored integer stands for itself.
    pub fn is_count(self) -> bool {
        matches!(self, Self::Number | Self::Unsigned | Self::Range(..))
    }

    /// What a stored integer stands for: itself, or a time in nanoseconds.
    #[inline(always)]
    pub fn apply(self, count: i128) -> Option<i128> {
        match self {
            // pandas stores the least integer for no time at all.
            Self::Time(_, tick, zero) => (count != i64::MIN.into()).then(|| count * tick + zero),
            Self::Months(length, zero) => month_start(count * length + zero),
            _ => Some(count),
        }
    }

    fn of(column: &ColumnDescriptor) -> Self {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => Self::Opaque,
            (Some(LogicalType::Timestamp(it)), ..) => ticks(Form::DateTime, tick(&it.unit)),
            (Some(LogicalType::Time(clock)), ..) => ticks(Form::Clock, tick(&clock.unit)),
            (Some(LogicalType::Float16), ..) | (.., Type::FLOAT) => Self::Single,
            (_, ConvertedType::DATE, _) => ticks(Form::Date, DAY),
            (_, ConvertedType::TIMESTAMP_MILLIS, _) => ticks(Form::DateTime, 1_000_000),
            (_, ConvertedType::TIMESTAMP_MICROS, _) => ticks(Form::DateTime, 1000),
            (_, ConvertedType::TIME_MILLIS, _) => ticks(Form::Clock, 1_000_000),
            (_, ConvertedType::TIME_MICROS, _) => ticks(Form::Clock, 1000),
            (_, ConvertedType::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64, _) => Self::Unsigned,
            (_, ConvertedType::INTERVAL, _) => Self::Opaque,
            (.., Type::INT96) => ticks(Form::DateTime, 1),
            (.., Type::BOOLEAN | Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Text,
            _ => Self::Number,
        }
    }

    /// A type of pandas, such as `timedelta64[us]` or `period[Q-MAR]`. A period stands for its start.
    fn of_pandas(name: &str) -> Option<Self> {
        let (kind, unit) = name.strip_suffix(']')?.split_once('[')?;
        let unit = unit.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = unit.split_once('-').unwrap_or((unit, "DEC"));
        let zero = time::month(end.as_bytes()).map_or(0, |month| i128::from(month) - 12);
        let weekday = time::WEEKDAYS.iter().position(|day| day[..3].eq_ignore_ascii_case(end));
        let form = if kind == "period" { Form::DateTime } else { Form::Duration };
        ["period", "timedelta64"].contains(&kind).then_some(match unit {
            "ns" | "N" => ticks(form, 1),
            "us" | "U" => ticks(form, 1000),
            "ms" | "L" => ticks(form, 1_000_000),
            "s" | "S" => ticks(form, SECOND),
            "min" | "T" => ticks(form, 60 * SECOND),
            "h" | "H" => ticks(form, 3600 * SECOND),
            "D" => ticks(form, DAY),
            // Week 0 that ends on a Sunday starts ten days before 1970.
            "W" if let Some(last) = weekday => Self::Time(form, 7 * DAY, (last as i128 - 10) * DAY),
            "M" => Self::Months(1, zero),
            "Q" => Self::Months(3, zero),
            "Y" | "A" => Self::Months(12, zero),
            _ => Self::Opaque,
        })
    }
}

/// The times in an Arrow schema: a message in base 64, behind a marker and its length.
fn arrow_times(text: &str) -> Option<HashMap<String, Meaning>> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 4 };
    let message = MessageRef::read_as_root(bytes.get(start..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else { return None };
    let times = schema.fields().ok()??.iter().flatten().filter_map(|field| {
        let (form, unit) = match field.type_().ok()?? {
            TypeRef::Duration(it) => (Form::Duration, it.unit().ok()? as u32),
            TypeRef::Timestamp(it) => (Form::DateTime, it.unit().ok()? as u32),
            TypeRef::Time(it) => (Form::Clock, it.unit().ok()? as u32),
            TypeRef::Date(it) if it.unit().ok()? == DateUnit::Millisecond => (Form::Date, 1),
            _ => return None,
        };
        Some((field.name().ok()??.to_owned(), ticks(form, SECOND / 1000i128.pow(unit))))
    });
    Some(times.collect())
}

/// The file's columns with their meanings, and after them any index that is not stored.
pub(super) fn columns(file: &FileMetaData) -> (Vec<Column>, Vec<Meaning>) {
    let note =
        |key: &str| file.key_value_metadata()?.iter().find(|it| it.key == key)?.value.as_deref();
    let mut times = note("ARROW:schema").and_then(arrow_times).unwrap_or_default();
    let pandas: Value =
        note("pandas").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let entries = |key: &str| pandas[key].as_array().into_iter().flatten();
    let described: HashMap<_, _> =
        entries("columns").filter_map(|it| Some((it["field_name"].as_str()?, it))).collect();
    let name = |entry: &&Value| match &entry["name"] {
        Value::String(name) => Some(printable(name)),
        other => (!other.is_null()).then(|| printable(other.to_string())),
    };
    let stored = file.schema_descr().columns().iter().enumerate().map(|(index, descriptor)| {
        let path = descriptor.path().string();
        let is_index = entries("index_columns").any(|it| *it == *path);
        let entry = described.get(&*path);
        let own = entry.and_then(|it| Meaning::of_pandas(it["numpy_type"].as_str()?));
        let meaning = match Meaning::of(descriptor) {
            Meaning::Number => times.remove(&path).or(own).unwrap_or(Meaning::Number),
            meaning => meaning,
        };
        let (aliases, entry) = (vec![printable(path)], entry.filter(|_| is_index));
        let name = entry.map_or(aliases.first().cloned(), name).filter(|name| !name.is_empty());
        (Column { index, name, is_index, aliases, ..Column::default() }, meaning)
    });
    let range = entries("index_columns").find_map(|it| {
        let [start, stop, step] = ["start", "stop", "step"].map(|key| it[key].as_i64());
        let (start, step, name, index) =
            (start?, step?, name(&it), file.schema_descr().num_columns());
        // A range outlives the rows that it described, if another program has since filtered them.
        let rows =
            stop?.checked_sub(start)?.checked_add(step - step.signum())?.checked_div(step)?;
        let is_telling = rows == file.num_rows() && (name.is_some() || step != 1);
        let column = Column { index, name, is_index: true, ..Column::default() };
        is_telling.then_some((column, Meaning::Range(start, step)))
    });
    stored.chain(range).unzip()
}

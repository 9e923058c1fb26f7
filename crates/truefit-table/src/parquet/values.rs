//! One Parquet column's values, as numbers, times or text.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::cell::time::{DAY, SECOND};
use crate::column::Kind;

/// What a column's stored values stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Number,
    Unsigned,
    /// An integer with this many decimals.
    Decimal(i32),
    Half,
    /// A count of ticks of `nanos` nanoseconds.
    Time {
        kind: Kind,
        nanos: i128,
        is_utc: bool,
    },
    Text,
    /// Lists and maps, which have no one value in a row.
    Nested,
}

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Self {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        let time = |kind, nanos| Self::Time { kind, nanos, is_utc: false };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => Self::Nested,
            (Some(LogicalType::Timestamp(stamp)), ..) => Self::Time {
                kind: Kind::Date,
                nanos: tick(&stamp.unit),
                is_utc: stamp.is_adjusted_to_u_t_c,
            },
            (Some(LogicalType::Time(clock)), ..) => time(Kind::Clock, tick(&clock.unit)),
            (Some(LogicalType::Float16), ..) => Self::Half,
            (_, ConvertedType::DATE, _) => time(Kind::Date, DAY),
            (_, ConvertedType::TIMESTAMP_MILLIS, _) => time(Kind::Date, 1_000_000),
            (_, ConvertedType::TIMESTAMP_MICROS, _) => time(Kind::Date, 1000),
            (_, ConvertedType::TIME_MILLIS, _) => time(Kind::Clock, 1_000_000),
            (_, ConvertedType::TIME_MICROS, _) => time(Kind::Clock, 1000),
            (_, ConvertedType::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64, _) => Self::Unsigned,
            (.., Type::INT96) => time(Kind::Date, 1),
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Text,
            _ => Self::Number,
        }
    }
}

/// A stretch of a column, with an entry for each row.
#[derive(Debug)]
pub(super) enum Values {
    /// NaN where null.
    Numbers(Vec<f64>),
    /// Kept whole, since keys must not be rounded together.
    Integers(Vec<Option<i128>>),
    Times(Vec<Option<i128>>),
    Texts(Vec<Option<ByteArray>>),
}

/// Reads exactly `rows` rows.
fn read<T: DataType, V: Clone>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    rows: usize,
    null: V,
    convert: impl Fn(T::T) -> V,
) -> Result<Vec<V>> {
    let (mut levels, mut values) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::General("a column ends before its last row".into()));
    }
    let is_full = values.len() == rows;
    let mut values = values.into_iter().map(convert);
    if is_full {
        return Ok(values.collect());
    }
    let value = |&level: &i16| {
        (level == column.max_def_level()).then(|| values.next()).flatten().unwrap_or(null.clone())
    };
    Ok(levels.iter().map(value).collect())
}

/// A big-endian two's complement integer of up to 38 digits.
fn integer(bytes: &[u8]) -> Option<i128> {
    let sign = -i128::from(*bytes.first()? >> 7);
    bytes.iter().try_fold(sign, |value, &byte| Some(value.checked_mul(256)? + i128::from(byte)))
}

impl Values {
    pub fn read(reader: &mut ColumnReader, column: &ColumnDescriptor, rows: usize) -> Result<Self> {
        let meaning = Meaning::of(column);
        let is_unsigned = meaning == Meaning::Unsigned;
        let from_bytes = |bytes: Vec<Option<ByteArray>>| match meaning {
            Meaning::Decimal(_) => {
                Self::Integers(bytes.iter().map(|bytes| integer(bytes.as_ref()?.data())).collect())
            }
            Meaning::Half => {
                let half = |bytes: &Option<ByteArray>| {
                    Some(half::f16::from_le_bytes(bytes.as_ref()?.data().try_into().ok()?).to_f64())
                };
                Self::Numbers(bytes.iter().map(|bytes| half(bytes).unwrap_or(f64::NAN)).collect())
            }
            _ => Self::Texts(bytes),
        };
        let values = match reader {
            ColumnReader::DoubleColumnReader(reader) => {
                Self::Numbers(read(reader, column, rows, f64::NAN, |value| value)?)
            }
            ColumnReader::FloatColumnReader(reader) => {
                Self::Numbers(read(reader, column, rows, f64::NAN, f64::from)?)
            }
            ColumnReader::BoolColumnReader(reader) => {
                Self::Integers(read(reader, column, rows, None, |value| Some(value.into()))?)
            }
            ColumnReader::Int32ColumnReader(reader) => {
                Self::Integers(read(reader, column, rows, None, |value| {
                    Some(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
                })?)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                Self::Integers(read(reader, column, rows, None, |value| {
                    Some(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
                })?)
            }
            ColumnReader::Int96ColumnReader(reader) => {
                Self::Integers(read(reader, column, rows, None, |value| {
                    // Whole seconds and their fraction apart, since nanoseconds wrap outside 1677 to 2262.
                    let nanos = u64::from(value.data()[1]) << 32 | u64::from(value.data()[0]);
                    Some(i128::from(value.to_seconds()) * SECOND + i128::from(nanos) % SECOND)
                })?)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                from_bytes(read(reader, column, rows, None, Some)?)
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                from_bytes(read(reader, column, rows, None, |value| Some(value.into()))?)
            }
        };
        Ok(match (values, meaning) {
            (Self::Integers(ticks), Meaning::Time { nanos, .. }) => {
                Self::Times(ticks.into_iter().map(|ticks| Some(ticks? * nanos)).collect())
            }
            (Self::Integers(integers), Meaning::Decimal(scale)) => {
                let nearest = |integer: Option<i128>| {
                    format!("{}e{}", integer?, -i64::from(scale)).parse().ok()
                };
                Self::Numbers(
                    integers
                        .into_iter()
                        .map(|integer| nearest(integer).unwrap_or(f64::NAN))
                        .collect(),
                )
            }
            (values, _) => values,
        })
    }

    /// A row's value as text, which is empty where null.
    pub fn text(&self, row: usize) -> std::borrow::Cow<'_, [u8]> {
        let written = match self {
            Self::Texts(texts) => {
                return texts[row].as_ref().map_or(&[][..], |text| text.data().trim_ascii()).into();
            }
            Self::Numbers(numbers) => Some(numbers[row])
                .filter(|number| !number.is_nan())
                .map(|number| number.to_string()),
            Self::Integers(integers) => integers[row].map(|integer| integer.to_string()),
            Self::Times(times) => times[row].map(|nanos| {
                let since =
                    jiff::SignedDuration::new((nanos / SECOND) as i64, (nanos % SECOND) as i32);
                let time = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since);
                time.map_or_else(
                    |_| nanos.to_string(),
                    |time| time.to_string().trim_end_matches("T00:00:00").to_owned(),
                )
            }),
        };
        written.unwrap_or_default().into_bytes().into()
    }
}

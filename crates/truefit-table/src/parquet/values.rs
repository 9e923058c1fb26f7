//! One Parquet column's values, as numbers, times or text.

use std::borrow::Cow;

use jiff::ToSpan;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};

use super::meaning::Meaning;
use crate::cell::time::{self, DAY, Form, SECOND};
use crate::field::{Cell, Slot};

/// A stretch of a column, with an entry for each row.
#[derive(Debug)]
pub(super) enum Values {
    /// NaN where null, and whether they were stored in less than double precision.
    Numbers(Vec<f64>, bool),
    /// Kept whole, since keys must not be rounded together.
    Integers(Vec<Option<i128>>),
    /// The same as digits, which are empty where null.
    Decimals(Vec<String>),
    Times(Vec<Option<i128>>, Form),
    Texts(Vec<Option<ByteArray>>),
}

/// Reads exactly `rows` rows.
fn read<T: DataType, V: Clone>(
    reader: &mut ColumnReaderImpl<T>,
    (rows, defined): (usize, i16),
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
    let value =
        |&level: &i16| (level == defined).then(|| values.next()).flatten().unwrap_or(null.clone());
    Ok(levels.iter().map(value).collect())
}

/// A big-endian two's complement integer over 10^`scale`, in decimal digits.
fn decimal(bytes: &[u8], scale: i32) -> Option<String> {
    let is_negative = *bytes.first().filter(|_| bytes.len() <= 64)? >= 0x80;
    let scale = usize::try_from(scale).ok().filter(|&scale| scale <= 160)?;
    // Lowest first. A negative number is one more than its complement.
    let mut digits = vec![0u8; scale + 1];
    for (index, &byte) in bytes.iter().enumerate() {
        let mut carry = if is_negative {
            u32::from(!byte) + u32::from(index + 1 == bytes.len())
        } else {
            byte.into()
        };
        for digit in &mut digits {
            carry += u32::from(*digit) << 8;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
    }
    let mut text = String::from_iter(digits.iter().rev().map(|digit| char::from(b'0' + digit)));
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    Some(if is_negative { format!("-{text}") } else { text })
}

impl Values {
    /// `extent` is the number of rows, and the definition level of one that is not null.
    pub fn read(reader: &mut ColumnReader, meaning: Meaning, extent: (usize, i16)) -> Result<Self> {
        use ColumnReader::*;
        let is_unsigned = meaning == Meaning::Unsigned;
        let values = match reader {
            DoubleColumnReader(it) => {
                Self::Numbers(read(it, extent, f64::NAN, |value| value)?, false)
            }
            FloatColumnReader(it) => Self::Numbers(read(it, extent, f64::NAN, f64::from)?, true),
            BoolColumnReader(it) => Self::Texts(read(it, extent, None, |value| {
                Some(value.to_string().as_str().into())
            })?),
            Int32ColumnReader(it) => Self::Integers(read(it, extent, None, |value| {
                Some(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
            })?),
            Int64ColumnReader(it) => Self::Integers(read(it, extent, None, |value| {
                Some(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
            })?),
            Int96ColumnReader(it) => Self::Integers(read(it, extent, None, |value| {
                // Whole seconds and their fraction apart, since nanoseconds wrap outside 1677 to 2262.
                let nanos = u64::from(value.data()[1]) << 32 | u64::from(value.data()[0]);
                Some(i128::from(value.to_seconds()) * SECOND + i128::from(nanos) % SECOND)
            })?),
            ByteArrayColumnReader(it) => Self::Texts(read(it, extent, None, Some)?),
            FixedLenByteArrayColumnReader(it) => {
                Self::Texts(read(it, extent, None, |value| Some(value.into()))?)
            }
        };
        fn each<T, U>(
            values: Vec<Option<T>>,
            convert: impl Fn(T) -> Option<U>,
        ) -> impl Iterator<Item = Option<U>> {
            values.into_iter().map(move |value| convert(value?))
        }
        Ok(match (values, meaning) {
            // pandas stores the least integer for no time at all.
            (Self::Integers(all), Meaning::Time { form, tick, zero, .. }) => Self::Times(
                each(all, |it| (it != i64::MIN.into()).then(|| it * tick + zero)).collect(),
                form,
            ),
            (Self::Integers(all), Meaning::Months { length, zero }) => {
                let months =
                    |it: i128| 0.months().try_months(i64::try_from(it * length + zero).ok()?).ok();
                let start = |it| Some(time::nanos(time::civil(0)?.checked_add(months(it)?).ok()?));
                Self::Times(each(all, start).collect(), Form::Date)
            }
            (Self::Integers(all), Meaning::Decimal(scale)) => Self::Decimals(
                each(all, |it| decimal(&(it as i64).to_be_bytes(), scale))
                    .map(Option::unwrap_or_default)
                    .collect(),
            ),
            (Self::Texts(all), Meaning::Decimal(scale)) => Self::Decimals(
                each(all, |it| decimal(it.data(), scale)).map(Option::unwrap_or_default).collect(),
            ),
            (Self::Texts(all), Meaning::Half) => {
                let half = |it: ByteArray| {
                    Some(half::f16::from_le_bytes(it.data().try_into().ok()?).to_f64())
                };
                Self::Numbers(each(all, half).map(|it| it.unwrap_or(f64::NAN)).collect(), true)
            }
            (values, _) => values,
        })
    }

    /// A row's value for a slot: as it is if the slot has its type, and otherwise as text.
    #[inline]
    pub fn cell(&self, row: usize, slot: Slot) -> Cell<'_> {
        match (self, slot) {
            (Self::Numbers(all, _), Slot::Number(_)) => Cell::Number(all[row]),
            (Self::Decimals(all), Slot::Number(_)) => {
                Cell::Number(all[row].parse().unwrap_or(f64::NAN))
            }
            (Self::Integers(all), Slot::Count)
            | (Self::Times(all, _), Slot::Time(_) | Slot::TimeOfDate)
                if let Some(nanos) = all[row] =>
            {
                Cell::Time(nanos)
            }
            _ => Cell::Text(self.text(row)),
        }
    }

    /// A row's value as a CSV file would have it, which is empty where null.
    pub fn text(&self, row: usize) -> Cow<'_, [u8]> {
        let written = match self {
            Self::Texts(all) => {
                return all[row].as_ref().map_or(&[][..], |it| it.data().trim_ascii()).into();
            }
            Self::Decimals(all) => return all[row].as_bytes().into(),
            Self::Numbers(all, _) if all[row].is_nan() => None,
            Self::Numbers(all, true) => Some((all[row] as f32).to_string()),
            // Written out, a large double would pass for a whole number with every digit right.
            Self::Numbers(all, false) if all[row].abs() > 9e15 => Some(format!("{:e}", all[row])),
            Self::Numbers(all, false) => Some(all[row].to_string()),
            Self::Integers(all) => all[row].map(|integer| integer.to_string()),
            Self::Times(all, form) => all[row].map(|nanos| match (form, time::civil(nanos)) {
                (Form::Clock, _) => time::clock_text(nanos),
                (Form::Duration, _) => format!(
                    "{} days {}",
                    nanos.div_euclid(DAY),
                    time::clock_text(nanos.rem_euclid(DAY))
                ),
                (_, Some(time)) => time.to_string().trim_end_matches("T00:00:00").to_owned(),
                (_, None) => "out-of-range-date".to_owned(),
            }),
        };
        written.unwrap_or_default().into_bytes().into()
    }
}

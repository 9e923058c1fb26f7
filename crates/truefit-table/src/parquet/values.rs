//! One Parquet column's values, as numbers, times or text.

use std::borrow::Cow;

use dashu_int::IBig;
use half::f16;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};

use super::meaning::Meaning;
use crate::batch::Batch;
use crate::cell::time::{self, DAY, Form, SECOND};
use crate::field::{Cell, Slot};

/// A stretch of a column, with an entry for each row.
#[derive(Debug)]
pub(super) enum Values {
    /// NaN where null.
    Floats(Vec<f64>),
    /// Kept whole, since keys must not be rounded together. Times are in nanoseconds.
    Integers(Vec<Option<i128>>),
    Bytes(Vec<Option<ByteArray>>),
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

/// The narrower conversion is a single instruction.
fn float(integer: Option<i128>) -> f64 {
    integer.map_or(f64::NAN, |it| i64::try_from(it).map_or_else(|_| it as f64, |it| it as f64))
}

/// An integer over 10^`scale`, in decimal digits.
fn decimal(integer: IBig, scale: i32) -> Option<String> {
    let scale = usize::try_from(scale).ok().filter(|&scale| scale <= 160)?;
    let mut text = format!("{integer:00$}", scale + 1 + usize::from(integer < IBig::ZERO));
    text.insert_str(text.len() - scale, if scale > 0 { "." } else { "" });
    Some(text)
}

impl Values {
    /// `extent` is the number of rows, and the definition level of one that is not null.
    pub fn read(reader: &mut ColumnReader, meaning: Meaning, extent: (usize, i16)) -> Result<Self> {
        use ColumnReader::*;
        let integer = |signed: i64, unsigned: u64| match meaning {
            Meaning::Unsigned => Some(unsigned.into()),
            _ => meaning.apply(signed.into()),
        };
        let half = |bytes: &[u8]| bytes.try_into().map_or(f16::NAN, f16::from_le_bytes).to_f64();
        Ok(match reader {
            DoubleColumnReader(it) => Self::Floats(read(it, extent, f64::NAN, |value| value)?),
            FloatColumnReader(it) => Self::Floats(read(it, extent, f64::NAN, f64::from)?),
            FixedLenByteArrayColumnReader(it) if meaning == Meaning::Single => {
                Self::Floats(read(it, extent, f64::NAN, |value| half(value.data()))?)
            }
            Int32ColumnReader(it) => {
                Self::Integers(read(it, extent, None, |n| integer(n.into(), n as u32 as u64))?)
            }
            Int64ColumnReader(it) => {
                Self::Integers(read(it, extent, None, |n| integer(n, n as u64))?)
            }
            Int96ColumnReader(it) => Self::Integers(read(it, extent, None, |value| {
                // Whole seconds and their fraction apart, since nanoseconds wrap outside 1677 to 2262.
                let nanos = u64::from(value.data()[1]) << 32 | u64::from(value.data()[0]);
                Some(i128::from(value.to_seconds()) * SECOND + i128::from(nanos) % SECOND)
            })?),
            BoolColumnReader(it) => {
                Self::Bytes(read(it, extent, None, |it| Some(it.to_string().as_str().into()))?)
            }
            ByteArrayColumnReader(it) => Self::Bytes(read(it, extent, None, Some)?),
            FixedLenByteArrayColumnReader(it) => {
                Self::Bytes(read(it, extent, None, |it| Some(it.into()))?)
            }
        })
    }

    /// Fills a slot of `batch` with all the rows, and says whether none needs a closer look.
    pub fn copy(&self, meaning: Meaning, slot: Slot, batch: &mut Batch) -> bool {
        match (self, meaning, slot) {
            (Self::Floats(all), _, Slot::Number(slot)) => batch.numbers[slot].extend(all),
            (Self::Integers(all), _, Slot::Number(slot)) if meaning.is_count() => {
                batch.numbers[slot].extend(all.iter().copied().map(float));
            }
            (Self::Integers(all), Meaning::Time(..), Slot::Time(_)) => {
                batch.times.extend(all.iter().map(|it| it.unwrap_or(0)));
                return !all.contains(&None);
            }
            _ => return false,
        }
        let numbers = slot.number().map_or(&[][..], |slot| &batch.numbers[slot]);
        numbers.iter().fold(true, |so_far, number| so_far & number.is_finite())
    }

    /// A row's value for a slot: as it is if the slot has its type, and otherwise as text.
    #[inline]
    pub fn cell(&self, row: usize, meaning: Meaning, slot: Slot) -> Cell<'_> {
        match (self, meaning, slot) {
            (Self::Floats(all), _, Slot::Number(_)) => Cell::Number(all[row]),
            (_, Meaning::Decimal(_), Slot::Number(_)) => Cell::Number(
                String::from_utf8_lossy(&self.text(row, meaning)).parse().unwrap_or(f64::NAN),
            ),
            (Self::Integers(all), _, Slot::Number(_)) if meaning.is_count() => {
                Cell::Number(float(all[row]))
            }
            (Self::Integers(all), Meaning::Time(..), Slot::Time(_) | Slot::TimeOfDate)
            | (Self::Integers(all), _, Slot::Count)
                if let Some(nanos) = all[row] =>
            {
                Cell::Time(nanos)
            }
            _ => Cell::Text(self.text(row, meaning)),
        }
    }

    /// A row's value as a CSV file would have it, which is empty where null.
    pub fn text(&self, row: usize, meaning: Meaning) -> Cow<'_, [u8]> {
        let written = match (self, meaning) {
            (Self::Bytes(all), Meaning::Decimal(scale)) => {
                let bytes = all[row].as_ref().filter(|it| (1..=64).contains(&it.len()));
                bytes.and_then(|it| decimal(IBig::from_be_bytes(it.data()), scale))
            }
            (Self::Bytes(all), _) => {
                return all[row].as_ref().map_or(&[][..], |it| it.data().trim_ascii()).into();
            }
            (Self::Floats(all), _) if all[row].is_nan() => None,
            (Self::Floats(all), Meaning::Single) => Some((all[row] as f32).to_string()),
            // Written out, a large double would pass for a whole number with every digit right.
            (Self::Floats(all), _) if all[row].abs() > 9e15 => Some(format!("{:e}", all[row])),
            (Self::Floats(all), _) => Some(all[row].to_string()),
            (Self::Integers(all), _) => all[row].and_then(|integer| written(integer, meaning)),
        };
        written.unwrap_or_default().into_bytes().into()
    }
}

fn written(integer: i128, meaning: Meaning) -> Option<String> {
    Some(match meaning {
        Meaning::Decimal(scale) => decimal(integer.into(), scale)?,
        Meaning::Time(Form::Clock, ..) => time::clock_text(integer),
        Meaning::Time(Form::Duration, ..) => {
            format!(
                "{} days {}",
                integer.div_euclid(DAY),
                time::clock_text(integer.rem_euclid(DAY))
            )
        }
        Meaning::Time(..) | Meaning::Months(..) => match time::civil(integer) {
            Some(time) => time.to_string().trim_end_matches("T00:00:00").to_owned(),
            None => "out-of-range-date".to_owned(),
        },
        _ => integer.to_string(),
    })
}

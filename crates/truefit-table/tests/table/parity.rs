//! A random table gives what was put in it, whether it is saved as CSV, xlsx or Parquet.

use std::sync::Arc;

use fastrand::Rng;
use jiff::ToSpan;
use parquet::data_type::{BoolType, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::formats::workbook_with;
use crate::try_read;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Type {
    Label,
    Flag,
    Integer,
    Float,
    /// Days since 1970.
    Date,
}

#[derive(Debug)]
struct Series {
    name: &'static str,
    kind: Type,
    values: Vec<Option<f64>>,
}

const LABELS: [&str; 5] = ["north", "#two", "a, b", "say \"c\"", "% d"];

impl Series {
    fn text(&self, row: usize) -> String {
        self.values[row].map_or_else(String::new, |value| match self.kind {
            Type::Label => LABELS[value as usize].to_owned(),
            Type::Flag => ["False", "True"][value as usize].to_owned(),
            Type::Integer => format!("{value}"),
            Type::Float => format!("{value:?}"),
            Type::Date => (jiff::civil::date(1970, 1, 1) + (value as i64).days()).to_string(),
        })
    }
}

fn csv(table: &[Series]) -> Vec<u8> {
    let cell = |text: String| {
        if text.contains([',', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    let line = |text: &dyn Fn(&Series) -> String| {
        Vec::from_iter(table.iter().map(text).map(cell)).join(",") + "\n"
    };
    let rows = (0..table[0].values.len()).map(|row| line(&|series| series.text(row)));
    (line(&|series| series.name.into()) + &String::from_iter(rows)).into()
}

fn xlsx(table: &[Series]) -> Vec<u8> {
    let words = |text: &str| format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>");
    let cell = |series: &Series, row: usize| match (series.values[row], series.kind) {
        (None, _) => "<c/>".to_owned(),
        (_, Type::Label) => words(&series.text(row)),
        (Some(value), Type::Flag) => format!("<c t=\"b\"><v>{value}</v></c>"),
        (Some(value), Type::Date) => format!("<c s=\"1\"><v>{}</v></c>", value + 25_569.0),
        (Some(value), _) => format!("<c><v>{value}</v></c>"),
    };
    let line = |cell: &dyn Fn(&Series) -> String| {
        format!("<row>{}</row>", String::from_iter(table.iter().map(cell)))
    };
    let rows = (0..table[0].values.len()).map(|row| line(&|series| cell(series, row)));
    workbook_with(&(line(&|series| words(series.name)) + &String::from_iter(rows)))
}

/// As pandas would, this stores the first column last if it is the index.
fn parquet(table: &[Series], has_index: bool) -> Vec<u8> {
    let mut table = Vec::from_iter(table);
    table.rotate_left(has_index.into());
    let field =
        |series: &Series| if series.name.is_empty() { "__index_level_0__" } else { series.name };
    let declare = |series: &&Series| {
        let types = [
            ("BYTE_ARRAY", "(UTF8)"),
            ("BOOLEAN", ""),
            ("INT64", ""),
            ("DOUBLE", ""),
            ("INT32", "(DATE)"),
        ];
        let (stored, meant) = types[series.kind as usize];
        format!("OPTIONAL {stored} {} {meant};", field(series))
    };
    let schema = parse_message_type(&format!(
        "message m {{ {} }}",
        String::from_iter(table.iter().map(declare))
    ));
    let note = table.last().filter(|_| has_index).map(|index| {
        let column = json!({"field_name": field(index), "name": Some(index.name).filter(|it| !it.is_empty())});
        vec![KeyValue::new("pandas".into(), json!({"index_columns": [field(index)], "columns": [column]}).to_string())]
    });
    let properties = WriterProperties::builder().set_key_value_metadata(note).build();
    let mut file =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::new(properties))
            .unwrap();
    let mut group = file.next_row_group().unwrap();
    for series in table {
        let mut column = group.next_column().unwrap().unwrap();
        let levels = Vec::from_iter(series.values.iter().map(|value| i16::from(value.is_some())));
        macro_rules! write_as {
            ($stored:ty, $convert:expr) => {{
                let values = Vec::from_iter(series.values.iter().flatten().copied().map($convert));
                column.typed::<$stored>().write_batch(&values, Some(&levels), None).unwrap()
            }};
        }
        match series.kind {
            Type::Label => write_as!(ByteArrayType, |it| LABELS[it as usize].into()),
            Type::Flag => write_as!(BoolType, |it| it == 1.0),
            Type::Integer => write_as!(Int64Type, |it| it as i64),
            Type::Float => write_as!(DoubleType, |it| it),
            Type::Date => write_as!(Int32Type, |it| it as i32),
        };
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// A table in which `along` and `level` hide among other columns, and whether its first is an index.
fn random_table(random: &mut Rng) -> (Vec<Series>, bool) {
    let rows = random.usize(8..40);
    let mut series = |name, kind, gaps: f64, value: &dyn Fn(usize, f64) -> f64| {
        // The first two rows are whole, so that every column shows what it is.
        let cell = |row| (row < 2 || random.f64() >= gaps).then(|| value(row, random.f64()));
        Series { name, kind, values: (0..rows).map(cell).collect() }
    };
    let along = [Type::Integer, Type::Float, Type::Date].map(|kind| {
        let step = if kind == Type::Float { 0.125 } else { 3.0 };
        series("along", kind, 0.1, &|row, _| 12_000.0 + step * row as f64)
    });
    let level = series("level", Type::Float, 0.15, &|row, it| {
        if row == 3 { -9999.0 } else { (it * 5e4).round() / 1e3 }
    });
    let other = series("other", Type::Float, 0.3, &|_, it| it);
    let counter = series("", Type::Integer, 0.0, &|row, _| (2 * row) as f64);
    let distractions = [
        series("site", Type::Label, 0.1, &|_, it| (it * 5.0).floor()),
        series("ok", Type::Flag, 0.1, &|_, it| it.round()),
        series("on", Type::Integer, 0.0, &|_, it| it.round()),
        series("record", Type::Integer, 0.0, &|row, _| (row + 7) as f64),
        series("gain", Type::Float, 0.1, &|_, _| 2.5),
        Series { name: "note", kind: Type::Float, values: vec![None; rows] },
    ];
    let mut table = vec![random.choice(along).unwrap(), level];
    table.extend(random.bool().then_some(other));
    let index = random.usize(..3);
    for distraction in distractions {
        let at = random.usize(usize::from(index == 1)..=table.len());
        table.splice(at..at, random.bool().then_some(distraction));
    }
    table.splice(..0, (index == 2).then_some(counter));
    (table, index > 0)
}

#[test]
fn a_table_reads_alike_in_every_format_and_each_row_is_used_or_counted() {
    for seed in 0..400 {
        let (table, has_index) = random_table(&mut Rng::with_seed(seed));
        let [x, y] =
            ["along", "level"].map(|name| table.iter().find(|it| it.name == name).unwrap());
        let scale = if x.kind == Type::Date { 86_400.0 } else { 1.0 };
        let point =
            |row: usize| Some((x.values[row]? * scale, y.values[row].filter(|&y| y != -9999.0)?));
        let points = Vec::from_iter((0..x.values.len()).filter_map(point));
        // Text and sheets cannot tell empty rows at the end from the space below the table.
        let rows = 1
            + (0..x.values.len())
                .rfind(|&row| table.iter().any(|it| it.values[row].is_some()))
                .unwrap();
        for (format, file, arguments, rows) in [
            ("CSV", csv(&table), &[][..], rows),
            ("xlsx", xlsx(&table), &["--sheet", "2"], rows),
            ("Parquet", parquet(&table, has_index), &[], x.values.len()),
        ] {
            let context =
                format!("{format} of seed {seed}:\n{}", String::from_utf8(csv(&table)).unwrap());
            let read =
                try_read(file, arguments).unwrap_or_else(|error| panic!("{error}, in {context}"));
            assert_eq!(
                (read.labels, &read.points),
                (["along".into(), "level".into()], &points),
                "{context}"
            );
            let skipped: u64 = read.report.skipped.iter().map(|it| it.count).sum();
            assert_eq!(read.report.used + skipped, rows as u64, "{context}");
        }
    }
}

#[test]
fn a_table_is_transposed_alike_in_every_format() {
    let series =
        |name, kind, values: [f64; 2]| Series { name, kind, values: values.map(Some).into() };
    let table = [
        series("site", Type::Label, [0.0, 1.0]),
        series("1990", Type::Float, [1.5, 7.0]),
        series("1995", Type::Float, [2.5, 6.125]),
        series("2005", Type::Float, [4.0, 3.0]),
    ];
    for (file, sheet) in [(csv(&table), 0), (xlsx(&table), 2), (parquet(&table, true), 0)] {
        let read = try_read(file, &["--transpose", "-y", "#two", "--sheet", "2"][..3 + sheet]);
        assert_eq!(read.unwrap().points, [(1990.0, 7.0), (1995.0, 6.125), (2005.0, 3.0)]);
    }
}

#[test]
fn a_parquet_column_of_numbers_is_decoded_only_if_it_is_needed() {
    let values = || vec![Some(1.5), Some(2.5), Some(4.0)];
    let table =
        ["a", "b", "c", "d"].map(|name| Series { name, kind: Type::Float, values: values() });
    let mut file = parquet(&table, false);
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(file.clone()));
    let (start, length) = footer.unwrap().row_group(0).column(3).byte_range();
    file[start as usize..][..length as usize].fill(0xff);
    assert_eq!(try_read(&file, &[]).unwrap().points, [(1.5, 1.5), (2.5, 2.5), (4.0, 4.0)]);
    crate::refusal(&file, &["-y", "d"], "cannot read this file as Parquet");
}

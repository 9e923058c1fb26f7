//! Figures as their readers see them: the labels, the marks and the pixels.

use resvg::tiny_skia::Pixmap;
use resvg::usvg::roxmltree::Document;
use truefit_plot::{Band, Curve, Figure, Points, Series, Terminal};
use unicode_width::UnicodeWidthStr;

const PLAIN: Terminal = Terminal { columns: 80, rows: 24, colour: false };

fn figure(series: Series) -> Figure {
    Figure { series: vec![series], ..Figure::default() }
}

fn scatter(x: &[f64], y: &[f64]) -> Figure {
    figure(Series { points: Points::new(x, y), ..Series::default() })
}

fn even(n: u32) -> Vec<f64> {
    (0..n).map(|k| f64::from(k) / f64::from(n - 1)).collect()
}

/// Seeded numbers in [0, 1).
fn uniform(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// The texts of the SVG with the given anchor: "end" for y labels, "middle" for x labels and names.
fn texts(figure: &Figure, anchor: &str) -> Vec<String> {
    let svg = figure.svg();
    let document = Document::parse(&svg).unwrap();
    let nodes = document.descendants().filter(|node| node.attribute("text-anchor") == Some(anchor));
    nodes.map(|node| node.text().unwrap().trim().to_owned()).filter(|t| !t.is_empty()).collect()
}

fn numbers(texts: &[String]) -> Vec<f64> {
    texts.iter().map(|text| text.replace('−', "-").parse().unwrap()).collect()
}

/// The number of separate lines in the first series' curve.
fn pieces(figure: &Figure) -> usize {
    let svg = figure.svg();
    svg.lines().find(|line| line.contains("stroke=\"#0072B2\"")).unwrap().matches('M').count()
}

#[test]
fn a_point_lies_at_the_ticks_that_name_it() {
    let svg = scatter(&[0.0, 6.0, 10.0], &[100.0, 140.0, 200.0]).svg();
    let document = Document::parse(&svg).unwrap();
    let at = |node: resvg::usvg::roxmltree::Node, name| {
        node.attribute(name).unwrap().parse::<i32>().unwrap()
    };
    let label = |text| {
        let mut labels = document.descendants().filter(|node| node.has_tag_name("text"));
        labels.find(|node| node.text().unwrap().trim() == text).unwrap()
    };
    let point = document.descendants().filter(|node| node.has_tag_name("circle")).nth(1).unwrap();
    assert_eq!((at(point, "cx"), at(point, "cy")), (at(label("6"), "x"), at(label("140"), "y")));
}

#[test]
fn labels_suit_the_scale() {
    for (low, high, expected) in [
        (0.0, 1.0, "0.0 0.2 0.4 0.6 0.8 1.0"),
        (-30.0, -10.0, "−30 −25 −20 −15 −10"),
        (1750000000.0, 1750000900.0, "1750000000 1750000200 1750000400 1750000600 1750000800"),
        (0.0, 1e-300, "0 2e−301 4e−301 6e−301 8e−301 1e−300"),
        (-1e300, 1e300, "−1e300 −5e299 0 5e299 1e300"),
        (1e12, 1e12 + 1.0, "0.0 0.2 0.4 0.6 0.8 1.0 − 1e12"),
    ] {
        assert_eq!(texts(&scatter(&[low, high], &[0.0, 1.0]), "middle").join(" "), expected);
    }
}

#[test]
fn dates_fall_on_the_calendar() {
    // 2025-03-01T00:00:00Z
    let march = 1740787200.0;
    for (from, days, expected) in [
        (0.5, 0.02, "12:00 12:05 12:10 12:15 12:20 12:25 (2025-03-01)"),
        (0.5, 1.0, "12:00 16:00 20:00 2025-03-02 04:00 08:00 12:00"),
        (0.0, 5.0, "2025-03-01 2025-03-02 2025-03-03 2025-03-04 2025-03-05 2025-03-06"),
        (0.0, 600.0, "2025-04 2025-07 2025-10 2026-01 2026-04 2026-07 2026-10"),
        (-30000.0, 30000.0, "1940 1950 1960 1970 1980 1990 2000 2010 2020"),
    ] {
        let x = [from, from + days].map(|day| march + day * 86400.0);
        let figure = Figure { dates: true, ..scatter(&x, &[0.0, 1.0]) };
        assert_eq!(texts(&figure, "middle").join(" "), expected);
    }
}

#[test]
fn any_finite_data_gives_readable_axes() {
    let mut random = uniform(1);
    let mut ranges = vec![
        [0.0, 0.0],
        [7.0, 7.0],
        [1.0, 1.0 + f64::EPSILON],
        [f64::MIN, f64::MAX],
        [f64::MAX, f64::MAX],
        [0.0, 5e-324],
        [1e-320, 2e-320],
    ];
    for k in 0..1500 {
        let decades = if k % 2 == 0 { 600.0 } else { 24.0 };
        let low = (random() - 0.5) * 10_f64.powf((random() - 0.5) * decades);
        ranges.push([low, low + low.abs() * 10_f64.powf(2.0 - 19.0 * random())]);
    }
    for (k, range) in ranges.iter().enumerate() {
        let mut figure = scatter(range, range);
        figure.dates = k % 4 == 1;
        figure.series[0].curve = Curve::new(range, range);
        for anchor in ["middle", "end"] {
            let mut labels = texts(&figure, anchor);
            labels.retain(|text| !text.contains([' ', '(']));
            assert!(labels.len() >= 2, "{range:?} {labels:?}");
            assert!(labels.windows(2).all(|pair| pair[0] != pair[1]), "{range:?} {labels:?}");
            assert!(labels.iter().all(|text| text.width() <= 17), "{range:?} {labels:?}");
        }
        figure.series[0].residuals = Points::new(range, range);
        let text = figure.terminal(Terminal { columns: k % 100, rows: k % 31, colour: false });
        assert!(text.contains('●'), "{range:?}\n{text}");
        assert!(text.lines().all(|line| line.width() <= (k % 100).max(40)), "{text}");
    }
}

#[test]
fn an_empty_figure_has_axes() {
    assert!(Figure::default().terminal(PLAIN).contains('└'));
    assert_eq!(numbers(&texts(&scatter(&[f64::NAN], &[1.0]), "end")).last(), Some(&1.0));
}

#[test]
fn a_wild_curve_is_clipped_and_a_tame_one_is_not() {
    let x = even(401);
    let with_swing = |swing: f64| {
        let y: Vec<f64> =
            x.iter().map(|x| 5.0 + swing * (x * std::f64::consts::TAU).sin()).collect();
        let mut figure = scatter(&[0.0, 1.0], &[0.0, 10.0]);
        figure.series[0].curve = Curve::new(&x, &y);
        (*numbers(&texts(&figure, "end")).last().unwrap(), pieces(&figure))
    };
    assert_eq!(with_swing(8.8), (10.0, 1));
    assert_eq!(with_swing(500.0), (12.0, 3));
}

#[test]
fn an_overlay_is_dashed_and_leaves_the_x_axis_alone() {
    let plain = scatter(&[0.0, 1.0], &[0.0, 1.0]);
    let overlaid = Figure { overlay: Curve::new(&[-50.0, 50.0], &[-50.0, 50.0]), ..plain.clone() };
    assert_eq!(texts(&overlaid, "middle"), texts(&plain, "middle"));
    assert!(overlaid.svg().contains("stroke-dasharray=\"60 55\" d=\"M"));
}

#[test]
fn missing_values_break_curves_and_bands_of_any_length() {
    for n in [50, 500_000] {
        let x = even(n);
        let y: Vec<f64> =
            x.iter().map(|&x| if (0.4..0.5).contains(&x) { f64::NAN } else { x }).collect();
        let figure = figure(Series {
            curve: Curve::new(&x, &y),
            band: Band::new(&x, &x, &y),
            ..Series::default()
        });
        assert_eq!(pieces(&figure), 2);
        assert_eq!(figure.svg().matches("opacity=\"0.2\"").count(), 2);
    }
}

#[test]
fn a_long_curve_keeps_its_spikes() {
    let x = even(1_000_000);
    let mut y: Vec<f64> = std::iter::repeat_with(uniform(2)).take(x.len()).collect();
    (y[123_457], y[765_431]) = (100.0, -100.0);
    let figure = figure(Series { curve: Curve::new(&x, &y), ..Series::default() });
    assert_eq!(numbers(&texts(&figure, "end")), [-100.0, -50.0, 0.0, 50.0, 100.0]);
    assert!(figure.svg().len() < 100_000);
}

#[test]
fn a_million_points_make_a_small_picture_that_shows_the_outlier() {
    let x = even(1_000_000);
    let mut y: Vec<f64> = std::iter::repeat_with(uniform(3)).take(x.len()).collect();
    y[500_000] = 3.0;
    let figure = scatter(&x, &y);
    assert!(figure.svg().len() < 50_000);
    let image = Pixmap::decode_png(&figure.png().unwrap().bytes).unwrap();
    assert_eq!((image.width(), image.height()), (1800, 1200));
    let inked = |rows: std::ops::Range<u32>| {
        let pixels = rows.flat_map(|y| (800..1100).map(move |x| (x, y)));
        pixels.filter(|&(x, y)| image.pixel(x, y).unwrap().red() < 200).count()
    };
    assert!((20..80).contains(&inked(0..150)), "the outlier");
    assert_eq!(inked(150..600), 0);
    assert_eq!(inked(800..950), 150 * 300, "the cloud");
}

#[test]
fn thinning_ignores_order_and_batching() {
    let mut random = uniform(4);
    let x: Vec<f64> = even(50_000).iter().map(|t| (9.0 * t).exp() - 300.0).collect();
    let mut y: Vec<f64> = x.iter().map(|x| x * (random() - 0.7)).collect();
    (y[20_000], y[30_001], y[49_999]) = (f64::NAN, f64::INFINITY, f64::NAN);
    let whole = scatter(&x, &y).svg();
    for batch in [7, 3000, 9000] {
        let mut points = Points::default();
        for (x, y) in x.chunks(batch).zip(y.chunks(batch)).rev() {
            points.merge(&Points::new(x, y));
        }
        assert_eq!(points.count(), 49_997);
        assert!(
            figure(Series { points, ..Series::default() }).svg() == whole,
            "batches of {batch}"
        );
    }
}

#[test]
fn small_inputs_keep_every_point() {
    assert_eq!(scatter(&even(2500), &even(2500)).svg().matches("<circle").count(), 2500);
}

#[test]
fn users_text_stays_text() {
    let mut figure = scatter(&[1.0], &[1.0]);
    figure.title = "<b>R&D</b> \"a\"".into();
    figure.x_label = "温度\r\n(°C)".into();
    figure.y_label = "a\x1b[31m\u{9b}\u{202e}\0\u{ffff}b".into();
    figure.series[0].label = "很长".repeat(500);
    let shown = texts(&figure, "middle");
    let text = figure.terminal(PLAIN);
    for expected in ["<b>R&D</b> \"a\"", "温度 (°C)", "a [31m b"] {
        assert!(shown.iter().any(|text| text == expected) && text.contains(expected), "{expected}");
    }
    assert!(text.chars().all(|c| c == '\n' || !c.is_control()));
    assert!(text.contains("很长很…") && text.lines().all(|line| line.width() <= 80));
}

#[test]
fn png_sets_latin_and_greek_and_names_what_no_font_has() {
    let missing = |title: &str| {
        let figure = Figure { title: title.into(), ..scatter(&[-1.0, 1.0], &[0.0, 1.0]) };
        figure.png().unwrap().missing_characters
    };
    assert_eq!(missing("Δλ (µm) at 20 °C…"), []);
    assert_eq!(missing("unassigned \u{5fff0}"), ['\u{5fff0}']);
}

#[test]
fn the_legend_counts_the_groups_it_cannot_name() {
    let x = even(5);
    let group = |k: i32| Series {
        label: format!("group {k}"),
        points: Points::new(&x, &[f64::from(k); 5]),
        curve: Curve::new(&x, &[f64::from(k); 5]),
        ..Series::default()
    };
    let figure = Figure { series: (0..10_000).map(group).collect(), ..Figure::default() };
    let mut legend = texts(&figure, "start");
    let last = legend.pop().unwrap();
    assert!(legend.len() >= 12);
    assert_eq!(last, format!("and {} more (not all curves)", 10_000 - legend.len()));
    assert!(figure.svg().len() < 100_000);
}

#[test]
fn the_terminal_tells_curves_apart_without_colour() {
    let mut figure = scatter(&[0.0, 1.0], &[0.0, 1.0]);
    for (label, y) in [("up", [0.0, 1.0]), ("down", [1.0, 0.0])] {
        let curve = Curve::new(&[0.0, 1.0], &y);
        figure.series.push(Series { label: label.into(), curve, ..Series::default() });
    }
    let text = figure.terminal(PLAIN);
    assert_eq!(text.lines().count(), 24);
    let (legend, plot) = text.split_once('\n').unwrap();
    assert_eq!(legend, "⠤⠤a⠤ up  ⠤⠤b⠤ down");
    assert!(plot.contains('a') && plot.contains('b') && !text.contains('\x1b'));

    let coloured = figure.terminal(Terminal { colour: true, ..PLAIN });
    let mut parts = coloured.split('\x1b');
    let first = parts.next().unwrap().to_owned();
    assert_ne!(coloured, text);
    assert_eq!(parts.fold(first, |all, part| all + part.split_once('m').unwrap().1), text);
}

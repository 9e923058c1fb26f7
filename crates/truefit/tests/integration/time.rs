//! Time axes, against rational arithmetic.

use num_rational::BigRational;
use num_traits::ToPrimitive;
use truefit::{TimeAxis, TimeUnit};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
const MARCH_FIRST: i128 = 20_148 * DAY;

#[test]
fn the_unit_suits_the_span() {
    for (span, unit) in [
        (0, "day"),
        (999, "nanosecond"),
        (SECOND / 2, "millisecond"),
        (59 * SECOND, "second"),
        (600 * SECOND, "minute"),
        (DAY - 1, "hour"),
        (DAY, "day"),
        (4 * DAY, "day"),
        (4000 * DAY, "day"),
    ] {
        let axis = TimeAxis::covering(MARCH_FIRST, MARCH_FIRST + span);
        assert_eq!((axis.origin, axis.unit.name()), (MARCH_FIRST, "day"));
        assert_eq!(TimeUnit::within(span as u128).name(), unit);
    }
}

#[test]
fn units_parse_as_people_type_them() {
    for unit in TimeUnit::ALL {
        assert_eq!(unit.name().parse(), Ok(unit));
        assert_eq!(format!(" {unit}s").to_uppercase().parse(), Ok(unit));
    }
    assert_eq!("ms".parse(), Ok(TimeUnit::Millisecond));
    assert_eq!("µs".parse(), Ok(TimeUnit::Microsecond));
    assert_eq!("hrs".parse(), Ok(TimeUnit::Hour));
    for unknown in ["month", "m", "", "ss"] {
        let message = unknown.parse::<TimeUnit>().unwrap_err().to_string();
        assert!(message.contains("minute (min), hour (h)"), "{message}");
    }
}

#[test]
fn axes_print_and_survive_json() {
    let days = TimeAxis::covering(MARCH_FIRST, MARCH_FIRST + DAY);
    let from = |origin| TimeAxis { origin, ..days };
    for (axis, text) in [
        (days, "days since 2025-03-01"),
        (days.with_utc(true), "days since 2025-03-01T00:00:00Z"),
        (days.with_unit(TimeUnit::Year), "years of 365.25 days since 2025-03-01"),
        (from(-1), "days since 1969-12-31T23:59:59.999999999"),
        (from(10i128.pow(21)), "days since 1000000000000000000000 ns from 1970-01-01"),
    ] {
        assert_eq!(axis.to_string(), text);
    }
    let calendar_ends = [-377_705_023_201 * SECOND, 253_402_207_201 * SECOND];
    let edges = calendar_ends.into_iter().flat_map(|end| [end - 1, end, end + 1]);
    for origin in edges.chain([MARCH_FIRST, -1, i128::MIN, i128::MAX]) {
        for axis in [from(origin), from(origin).with_utc(true)] {
            let json = serde_json::to_string(&axis).unwrap();
            assert_eq!(serde_json::from_str::<TimeAxis>(&json).unwrap(), axis);
        }
    }
    let offset = r#"{"origin": "2025-03-01T08:00:00+02:00", "unit": "day"}"#;
    assert!(serde_json::from_str::<TimeAxis>(offset).is_err());
}

#[test]
fn x_is_correctly_rounded_at_any_resolution() {
    let mut random = fastrand::Rng::with_seed(1);
    for unit in TimeUnit::ALL {
        for tick in [1, 1_000, SECOND, DAY] {
            let origin = MARCH_FIRST + random.i128(0..DAY);
            let axis = TimeAxis::covering(origin, origin).with_unit(unit);
            let mut count = || (origin / tick) as i64 + (random.i64(..) >> random.u32(1..64));
            let mut ticks: Vec<i64> = (0..101).map(|_| count()).collect();
            ticks[7] = i64::MIN;
            let mut bulk = vec![0.0; ticks.len()];
            axis.x_into(&ticks, tick as u64, &mut bulk).unwrap();
            assert!(bulk.remove(7).is_nan());
            ticks.remove(7);
            for (count, x) in ticks.into_iter().zip(bulk) {
                let instant = i128::from(count) * tick;
                assert_eq!(x, axis.x(instant));
                let exact = BigRational::new((instant - origin).into(), unit.nanoseconds().into());
                assert_eq!(Some(x), exact.to_f64(), "{instant} in {axis}");
            }
        }
    }
}

#[test]
fn instants_come_back_as_they_went_in() {
    let mut random = fastrand::Rng::with_seed(2);
    let axis = TimeAxis::covering(MARCH_FIRST, MARCH_FIRST + DAY);
    for (step, reach) in [(1, 30 * DAY), (1_000, 9_000 * DAY), (SECOND, 900_000 * DAY)] {
        for _ in 0..300 {
            let instant = MARCH_FIRST + random.i128(-reach..reach) / step * step;
            assert_eq!(axis.instant(axis.x(instant)), Some(instant));
        }
    }
    for x in [f64::NAN, f64::INFINITY, 1e30] {
        assert_eq!(axis.instant(x), None);
    }
}

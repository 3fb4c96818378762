//! A count, against a plain list of every call.

use std::time::Duration;

use super::{Count, Micros, Slot, lifetime, micros};
use crate::store::{Amount, Charge, Window};

const SECOND: Micros = 1_000_000;
const HOUR: Micros = 3600 * SECOND;
/// A midnight in UTC.
const START: Micros = 20_000 * 24 * HOUR;

fn charge(amount: impl Into<Amount>, window: &str) -> Charge {
    Charge::new("limit", amount).within(window.parse().unwrap())
}

fn used(count: &Count<Vec<Slot>>, window: &str, now: Micros) -> u64 {
    let window: Window = window.parse().unwrap();
    count.used(Some(&window), now).unwrap().to_u64()
}

fn sum_after(calls: &[(Micros, u64)], time: Micros) -> u64 {
    let later = calls.iter().filter(|(at, _)| *at > time);
    later.map(|(_, amount)| amount).sum()
}

#[test]
fn an_amount_leaves_any_window_a_little_late_at_most_and_never_early() {
    let hourly = charge(0, "1h");
    let mut count = Count::new(Vec::new(), START);
    let mut calls = Vec::new();
    let mut now = START;
    for step in 0..60_000_u64 {
        // Uneven, and the same each time.
        now += (step * step * 7919 % 5_000_011) as Micros;
        let amount = step % 17;
        let call = Charge::new("limit", amount).within(hourly.window().unwrap().clone());
        count.add(&call, now).unwrap();
        calls.push((now, amount));
        if step % 97 == 0 {
            let (taken_at, amount) = calls.swap_remove(calls.len() * 99 / 100);
            count.give_back(amount.into(), taken_at).unwrap();
        }
        if step % 1009 == 0 {
            for (window, delay) in [("1h", HOUR / 1000), ("24h", 24 * HOUR / 30)] {
                let start = now - lifetime(&charge(0, window));
                let allowed = sum_after(&calls, start)..=sum_after(&calls, start - delay);
                assert!(allowed.contains(&used(&count, window, now)), "{step}");
            }
        }
    }
    assert_eq!(
        count.used(None, now).unwrap().to_u64(),
        sum_after(&calls, 0)
    );
    assert!(count.closed.len() < 1500, "{}", count.closed.len());
}

#[test]
fn a_day_ends_exactly_at_midnight() {
    let call = charge(5, "day (UTC)").at_most(5);
    let mut count = Count::new(Vec::new(), START - 1);
    count.add(&call, START - 1).unwrap();
    let wait = count.room_in(&call, Amount::ZERO, START - 1).unwrap();
    assert_eq!(wait, Some(Duration::from_micros(1)));
    assert_eq!(used(&count, "day (UTC)", START), 0);
    count.add(&call, START).unwrap();
    assert_eq!(used(&count, "day (UTC)", START + 23 * HOUR), 5);
}

#[test]
fn there_is_room_when_enough_calls_have_left_and_no_sooner() {
    let mut count = Count::new(Vec::new(), START);
    for hour in 0..4 {
        count.add(&charge(25, "24h"), START + hour * HOUR).unwrap();
    }
    let now = START + 4 * HOUR;
    for (amount, hours) in [(1, Some(20)), (26, Some(21)), (100, Some(23)), (101, None)] {
        let call = charge(amount, "24h").at_most(100);
        let wait = count.room_in(&call, Amount::ZERO, now).unwrap().map(micros);
        assert_eq!(wait, hours.map(|hours| hours * HOUR));
        if let Some(wait) = wait {
            assert!(call.fits(used(&count, "24h", now + wait).into()));
            assert!(!call.fits(used(&count, "24h", now + wait - 1).into()));
        }
    }
}

#[test]
fn giving_back_an_amount_that_has_left_the_window_makes_no_room() {
    let mut count = Count::new(Vec::new(), START);
    count.add(&charge(60, "1h"), START).unwrap();
    count.add(&charge(70, "1h"), START + 2 * HOUR).unwrap();
    count.give_back(60.into(), START).unwrap();
    assert_eq!(used(&count, "1h", START + 2 * HOUR), 70);
}

#[test]
fn a_huge_amount_does_not_hide_later_ones() {
    let mut count = Count::new(Vec::new(), START);
    count.add(&charge(Amount::MAX, "1h"), START).unwrap();
    count.add(&charge(Amount::MAX, "1h"), START).unwrap();
    let cents = charge("0.07".parse::<Amount>().unwrap(), "1h");
    count.add(&cents, START + HOUR).unwrap();
    let used = count.used(cents.window(), START + HOUR).unwrap();
    assert_eq!(used.to_string(), "0.07");
    assert_eq!(count.open.total.to_string().parse(), Ok(count.open.total));
}

#[test]
fn a_clock_that_is_set_back_frees_nothing() {
    let mut count = Count::new(Vec::new(), START);
    count.add(&charge(1, "1h"), START).unwrap();
    count.add(&charge(2, "1h"), START - 5 * HOUR).unwrap();
    assert_eq!(used(&count, "1h", START - 5 * HOUR), 3);
    assert_eq!(used(&count, "1h", START + HOUR - 1), 3);
}

//! Counts decisions over time.

use jiff::Timestamp;
use serde::Serialize;

use super::Group;
use crate::text::percent;

const MOST_BARS: i64 = 60;
const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const STEPS: [(i64, &str); 9] = [
    (MINUTE, "minute"),
    (5 * MINUTE, "5 minutes"),
    (30 * MINUTE, "30 minutes"),
    (HOUR, "hour"),
    (3 * HOUR, "3 hours"),
    (DAY, "day"),
    (7 * DAY, "week"),
    (30 * DAY, "30 days"),
    (365 * DAY, "year"),
];

#[derive(Serialize)]
pub(crate) struct Chart {
    /// How long one bar is, in words.
    pub per: &'static str,
    pub bars: Vec<Bar>,
    #[serde(skip)]
    start: i64,
    #[serde(skip)]
    step: i64,
}

#[derive(Serialize)]
pub(crate) struct Bar {
    pub from: Timestamp,
    /// In the order of [`Group::ALL`].
    counts: [usize; Group::ALL.len()],
}

/// One group's part of a bar, in percent of the chart's height.
pub(crate) struct Piece {
    pub group: Group,
    pub count: usize,
    pub top: f64,
    pub height: f64,
}

impl Chart {
    /// An empty chart from `first` to `last`, in milliseconds since 1970.
    pub fn new(first: i64, last: i64) -> Self {
        let [.., longest] = STEPS;
        let fits = |(step, _): &(i64, &str)| (last - first) / step <= MOST_BARS;
        let (step, per) = STEPS.into_iter().find(fits).unwrap_or(longest);
        let end = last - last.rem_euclid(step);
        // A short log gets empty bars before it, so that its few are not drawn as wide blocks.
        let start = (first - first.rem_euclid(step)).min(end - step * MOST_BARS / 2);
        let mut bars = Vec::new();
        for number in 0..=(end - start) / step {
            bars.push(Bar {
                from: Timestamp::from_millisecond(start + number * step).unwrap_or_default(),
                counts: Default::default(),
            });
        }
        Self {
            per,
            bars,
            start,
            step,
        }
    }

    pub fn add(&mut self, time: i64, group: Group) {
        let place = (time - self.start) / self.step;
        if let Some(bar) = self.bars.get_mut(place as usize)
            && let Some(count) = bar.counts.get_mut(group as usize)
        {
            *count += 1;
        }
    }

    pub fn peak(&self) -> usize {
        let totals = self.bars.iter().map(|bar| bar.counts.iter().sum());
        totals.max().unwrap_or(0)
    }
}

impl Bar {
    /// Its parts, in a chart whose tallest bar counts `peak`.
    pub fn pieces(&self, peak: &usize) -> Vec<Piece> {
        let peak = *peak as f64;
        let mut pieces = Vec::new();
        let mut top = 100.0;
        for (group, count) in Group::ALL.into_iter().zip(self.counts) {
            if count > 0 {
                let height = percent(count as f64, peak);
                top -= height;
                pieces.push(Piece {
                    group,
                    count,
                    top,
                    height,
                });
            }
        }
        pieces
    }
}

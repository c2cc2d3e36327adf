//! Sets of records, held as ranges of their numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::emulator::Time;

pub type Ranges = Vec<Range<u64>>;

/// Every stream gets one record a second, whose number is that Unix second. This is the next to be published.
pub fn number_at(time: Time) -> u64 {
    time.unix_micros() / 1_000_000
}

/// Sorts out, from ranges that may overlap, the parts of `expected` that none covers and the parts that several do.
/// A part that is covered three times is listed twice.
pub fn lost_and_repeated(processed: &[Range<u64>], expected: Range<u64>) -> (Ranges, Ranges) {
    let mut steps = BTreeMap::from([(expected.start, 0), (expected.end, 0)]);
    for range in processed {
        *steps.entry(range.start).or_default() += 1;
        *steps.entry(range.end).or_default() -= 1;
    }
    let (mut lost, mut repeated, mut times) = (Ranges::new(), Ranges::new(), 0);
    for ((&start, step), &end) in steps.iter().zip(steps.keys().skip(1)) {
        times += step;
        if times == 0 && expected.contains(&start) {
            append(&mut lost, start..end);
        }
        (1..times).for_each(|_| append(&mut repeated, start..end));
    }
    (lost, repeated)
}

pub fn append(ranges: &mut Ranges, range: Range<u64>) {
    match ranges.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

pub fn without(ranges: &[Range<u64>], hole: Range<u64>) -> Ranges {
    let sides = |range: &Range<u64>| [range.start..range.end.min(hole.start), range.start.max(hole.end)..range.end];
    ranges.iter().flat_map(sides).filter(|side| !side.is_empty()).collect()
}

pub fn count(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().map(|range| range.end - range.start).sum()
}

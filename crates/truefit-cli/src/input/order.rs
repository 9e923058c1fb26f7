//! The order in which groups are shown.

use super::groups::Group;
use crate::failure::Result;

/// The runs of digits and of other bytes in a key, which compare as people count: SN2 before SN10.
fn counting_order(key: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
    let runs = key.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| match run[0].is_ascii_digit() {
        true => {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            (b'0', digits.len(), digits)
        }
        false => (run[0], 0, &[][..]),
    })
}

/// Integers that are in the counting order of their keys wherever they differ.
fn counting_rank(key: &[u8]) -> [u64; 2] {
    let (mut rank, mut room) = (0, 128);
    let mut push = |byte: u8| {
        if room > 0 {
            room -= 8;
            rank |= u128::from(byte) << room;
        }
    };
    for (first, length, digits) in counting_order(key) {
        push(first);
        if first == b'0' {
            push(length.min(255) as u8);
            if length >= 255 {
                break;
            }
            digits.iter().copied().for_each(&mut push);
        }
    }
    [(rank >> 64) as u64, rank as u64]
}

/// An integer that is in the order of the number that `key` spells, if it spells one.
fn number_rank(key: &str) -> Option<[u64; 2]> {
    let bits = key.parse::<f64>().ok()?.to_bits();
    Some([if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }, 0])
}

/// The groups in order of their keys: by number if every key is one, and otherwise as people count.
pub fn in_order<T: Sync>(lists: &[Vec<Group<T>>]) -> Result<Vec<&Group<T>>> {
    let all = || lists.iter().flatten();
    let count = lists.iter().map(Vec::len).sum();
    let mut ranked = Vec::with_capacity(count);
    ranked.extend(all().map_while(|group| Some((number_rank(&group.key)?, group))));
    if ranked.len() < count {
        // What all the keys start with would only take up the ranks.
        let mut start = all().next().map_or(&[][..], |group| group.key.as_bytes());
        for group in all() {
            let pairs = start.iter().zip(group.key.bytes());
            start = &start[..pairs.take_while(|&(&ours, theirs)| ours == theirs).count()];
        }
        let skip = start.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1);
        ranked.clear();
        ranked.extend(all().map(|group| (counting_rank(&group.key.as_bytes()[skip..]), group)));
    }
    let order = |(first, a): &([u64; 2], &Group<T>), (second, b): &([u64; 2], &Group<T>)| {
        let by_count = || counting_order(a.key.as_bytes()).cmp(counting_order(b.key.as_bytes()));
        first.cmp(second).then_with(by_count).then_with(|| a.key.cmp(&b.key))
    };
    /// The fewest groups that are worth a thread.
    const HALF: usize = 10_000;
    let half = count.div_ceil(2).max(HALF);
    if half < count {
        ranked.select_nth_unstable_by(half, order);
    }
    let sort = |half: &mut [_]| half.sort_unstable_by(order);
    truefit::in_parallel(truefit::max_threads(), ranked.chunks_mut(half), sort)?;
    Ok(ranked.into_iter().map(|(_, group)| group).collect())
}

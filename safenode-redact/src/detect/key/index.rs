//! Picks out the few prefixes that a word could have, at a cost that the number of formats does
//! not raise.

use std::sync::LazyLock;

use super::formats::{FORMATS, Format};
use crate::text::Text;

/// The bytes that choose a bucket. A shorter prefix is in a bucket for each byte that can follow.
const HEAD_LEN: usize = 3;
const BUCKET_BITS: u32 = 12;

static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

#[derive(Clone, Copy)]
pub struct Candidate {
    pub prefix: &'static str,
    pub format: &'static Format,
    bucket: usize,
}

struct Index {
    /// By bucket, and within one from the longest prefix down.
    candidates: Vec<Candidate>,
    /// Where each bucket starts among the candidates, and where the last one ends.
    starts: Vec<u16>,
}

impl Index {
    fn new() -> Self {
        let mut candidates = Vec::new();
        for format in FORMATS {
            for prefix in format.prefixes {
                for head in heads(prefix, format) {
                    let bucket = bucket_of(head);
                    candidates.push(Candidate {
                        prefix,
                        format,
                        bucket,
                    });
                }
            }
        }
        candidates.sort_by_key(|each| (each.bucket, std::cmp::Reverse(each.prefix.len())));

        let mut starts = Vec::new();
        for (index, candidate) in (0..).zip(&candidates) {
            starts.resize(candidate.bucket + 1, index);
        }
        starts.push(u16::try_from(candidates.len()).unwrap_or(u16::MAX));
        Self { candidates, starts }
    }

    #[inline]
    fn bucket(&self, bucket: usize) -> Option<&[Candidate]> {
        let [start, end] = *self.starts.get(bucket..)?.first_chunk()?;
        self.candidates.get(usize::from(start)..usize::from(end))
    }
}

/// The ways in which a key with this prefix can start.
fn heads(prefix: &str, format: &Format) -> Vec<[u8; HEAD_LEN]> {
    match *prefix.as_bytes() {
        [first, second, third, ..] => vec![[first, second, third]],
        [first, second] => {
            let thirds = (0..=u8::MAX).filter(|byte| format.body.allows(*byte));
            thirds.map(|third| [first, second, third]).collect()
        }
        _ => Vec::new(),
    }
}

#[inline]
fn bucket_of([first, second, third]: [u8; HEAD_LEN]) -> usize {
    /// Two to the 32nd over the golden ratio, which spreads similar heads far apart.
    const MULTIPLIER: u32 = 0x9e37_79b9;

    let head = u32::from_le_bytes([first, second, third, 0]);
    (head.wrapping_mul(MULTIPLIER) >> (u32::BITS - BUCKET_BITS)) as usize
}

/// The prefixes that the word at `start` could have.
#[inline]
pub fn candidates(text: Text<'_>, start: usize) -> &'static [Candidate] {
    let Some(head) = text.ahead(start, HEAD_LEN).first_chunk() else {
        return &[];
    };
    INDEX.bucket(bucket_of(*head)).unwrap_or_default()
}

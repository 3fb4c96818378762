//! Patterns for names.

use std::fmt;

/// A name pattern that ignores ASCII case. `*` crosses any characters, `?` is one, and `[a-c]` or
/// `[!a-c]` is one of a set. Any text is a valid pattern: an unclosed `[` is itself.
///
/// ```
/// let pattern = safenode_sdk::Glob::new("drop_*");
/// assert!(pattern.matches("Drop_Table"));
/// assert!(!pattern.matches("backdrop_color"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Glob {
    pattern: String,
    parts: Vec<Part>,
    /// The literal text at each end, which settles most names without a walk.
    prefix: usize,
    suffix: usize,
}

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Star,
    Literal(char),
    Set {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Part {
    fn accepts(&self, c: char) -> bool {
        match self {
            Self::Star => false,
            Self::Literal(literal) => literal.eq_ignore_ascii_case(&c),
            Self::Set { negated, ranges } => {
                let listed = |c: char| ranges.iter().any(|(low, high)| (*low..=*high).contains(&c));
                (listed(c.to_ascii_lowercase()) || listed(c.to_ascii_uppercase())) != *negated
            }
        }
    }

    fn set(members: &str) -> Self {
        let negated = members.starts_with('!');
        let members: Vec<char> = members.chars().skip(usize::from(negated)).collect();
        let mut ranges = Vec::new();
        let mut rest = members.as_slice();
        while let [first, after_first @ ..] = rest {
            if let ['-', last, after_range @ ..] = after_first {
                ranges.push((*first, *last));
                rest = after_range;
            } else {
                ranges.push((*first, *first));
                rest = after_first;
            }
        }
        Self::Set { negated, ranges }
    }
}

impl Glob {
    /// Reads a pattern.
    pub fn new(pattern: impl Into<String>) -> Self {
        let pattern = pattern.into();
        let mut chars = pattern.chars();
        let mut parts = Vec::new();
        while let Some(c) = chars.next() {
            parts.push(match c {
                '*' => Part::Star,
                '?' => Part::Set {
                    negated: true,
                    ranges: Vec::new(),
                },
                '[' if let Some((members, rest)) = chars.as_str().split_once(']') => {
                    chars = rest.chars();
                    Part::set(members)
                }
                c => Part::Literal(c),
            });
        }
        let literal_len = |part: &Part| {
            if let Part::Literal(c) = part {
                Some(c.len_utf8())
            } else {
                None
            }
        };
        let prefix = parts.iter().map_while(literal_len).sum();
        let suffix = parts.iter().rev().map_while(literal_len).sum();
        Self {
            pattern,
            parts,
            prefix,
            suffix,
        }
    }

    /// The pattern as written.
    pub fn as_str(&self) -> &str {
        &self.pattern
    }

    /// Whether the pattern has no wildcard, and so stands for one name.
    pub fn is_literal(&self) -> bool {
        self.prefix == self.pattern.len()
    }

    /// The longest text that every match holds, in some letter case. It is empty for `*`.
    pub fn required_text(&self) -> String {
        let runs = self.parts.split(|part| !matches!(part, Part::Literal(_)));
        let mut text = String::new();
        for part in runs.max_by_key(|run| run.len()).unwrap_or_default() {
            if let Part::Literal(c) = part {
                text.push(*c);
            }
        }
        text
    }

    /// Orders patterns from general to specific: an exact name is highest, then more literal
    /// characters.
    pub fn specificity(&self) -> impl Ord + Copy + use<> {
        let count =
            |wanted: fn(&Part) -> bool| self.parts.iter().filter(|part| wanted(part)).count();
        (
            self.is_literal(),
            count(|part| matches!(part, Part::Literal(_))),
            count(|part| *part != Part::Star),
        )
    }

    /// Whether the whole of `name` matches.
    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        if self.is_literal() {
            return self.pattern.eq_ignore_ascii_case(name);
        }
        // Setting this bit makes a letter lower case. It makes some other bytes equal too, which
        // only lets a name through to the exact walk.
        let may_be_same = |(a, b): (u8, u8)| a | 0x20 == b | 0x20;
        let front = self.pattern.bytes().zip(name.bytes());
        let back = self.pattern.bytes().rev().zip(name.bytes().rev());
        front.take(self.prefix).all(may_be_same)
            && back.take(self.suffix).all(may_be_same)
            && self.walk(name)
    }

    fn walk(&self, name: &str) -> bool {
        let mut parts = self.parts.iter();
        let mut chars = name.chars();
        let mut last_star = None;
        loop {
            let rest = chars.clone();
            match (parts.next(), chars.next()) {
                (Some(Part::Star), _) if parts.len() == 0 => return true,
                (Some(Part::Star), _) => {
                    chars = rest;
                    last_star = Some((parts.clone(), chars.clone()));
                }
                (Some(part), Some(c)) if part.accepts(c) => {}
                (None, None) => return true,
                // Let the last star take one more character, and try again.
                _ => match &mut last_star {
                    Some((after, taken)) if !taken.as_str().is_empty() => {
                        taken.next();
                        parts = after.clone();
                        chars = taken.clone();
                    }
                    _ => return false,
                },
            }
        }
    }
}

impl fmt::Debug for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Glob;

    #[test]
    fn patterns_match_whole_names_in_any_case() {
        for (pattern, name, expected) in [
            ("drop_*", "Drop_Table", true),
            ("*_purge", "store/cache_purge", true),
            ("*_admin", "db_admin\n", false),
            ("a*b*c", "aXbXbXc", true),
            ("a*a", "a", false),
            ("get_?", "get_é", true),
            ("get_?", "get_", false),
            ("db_[dw]*", "db_Write", true),
            ("db_[!a-r]*", "db_read", false),
            ("a[b", "a[b", true),
            ("read", "reader", false),
            ("*", "", true),
        ] {
            assert_eq!(
                Glob::new(pattern).matches(name),
                expected,
                "{pattern} on {name}"
            );
        }
    }
}

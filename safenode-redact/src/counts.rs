//! A tally of findings by kind.

use serde::{Serialize, Serializer};

use crate::kind::Kind;

/// How many values of each kind were found.
///
/// ```
/// use safenode_redact::{Kind, Redactor};
///
/// let counts = Redactor::new().redact_text("ana@example.org, bo@example.org").counts;
///
/// assert_eq!(counts.get(Kind::Email), 2);
/// assert_eq!(serde_json::to_string(&counts)?, r#"{"email":2}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts(Vec<(Kind, u64)>);

impl Counts {
    /// The count for one kind.
    pub fn get(&self, kind: Kind) -> u64 {
        for (counted, count) in self.iter() {
            if counted == kind {
                return count;
            }
        }
        0
    }

    /// Whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The kinds that were found, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (Kind, u64)> {
        self.0.iter().copied()
    }

    /// Adds to the count for one kind.
    pub fn add(&mut self, kind: Kind, count: u64) {
        let name = kind.name();
        for (counted, total) in &mut self.0 {
            if counted.name() == name {
                *total += count;
                return;
            }
        }
        let position = self.0.partition_point(|(counted, _)| counted.name() < name);
        self.0.insert(position, (kind, count));
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(kind, count)| (kind.name(), count)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_in_the_order_of_their_names() {
        let mut counts = Counts::default();
        counts.add(Kind::Phone, 1);
        counts.add(Kind::ApiKey, 2);
        counts.add(Kind::Phone, 3);

        let listed: Vec<_> = counts.iter().collect();
        assert_eq!(listed, [(Kind::ApiKey, 2), (Kind::Phone, 4)]);
        assert_eq!(counts.get(Kind::Email), 0);
    }
}

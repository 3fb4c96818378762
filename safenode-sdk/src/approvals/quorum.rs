//! Who must approve.

use serde::{Deserialize, Serialize};

use crate::redact::{Redactor, is_invisible};

const LONGEST_NAME: usize = 255;

/// How many different people must approve a call, and whether its own user may be one of them.
///
/// ```
/// use safenode_sdk::Verdict;
/// use safenode_sdk::approvals::Quorum;
///
/// let verdict = Verdict::review("It is large.").with_quorum(Quorum::of(2).others_only());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quorum {
    /// How many different people.
    pub people: u8,
    /// Whether the call's own user is left out.
    pub others_only: bool,
}

impl Quorum {
    /// Any one person.
    pub const ANYONE: Self = Self {
        people: 1,
        others_only: false,
    };

    /// This many different people, and at least one.
    pub fn of(people: u8) -> Self {
        Self {
            people: people.max(1),
            others_only: false,
        }
    }

    /// Leaves out the person whose name is the call's `user_id`. A call with none is then denied.
    #[must_use]
    pub fn others_only(mut self) -> Self {
        self.others_only = true;
        self
    }

    /// What meets both.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            people: self.people.max(other.people),
            others_only: self.others_only || other.others_only,
        }
    }

    /// Whether this person's approval of a call by `user` counts.
    pub(crate) fn admits(self, name: &str, user: Option<&str>) -> bool {
        !self.others_only || user.is_some_and(|user| !is_same_person(name, user))
    }

    /// How many more people must approve, after those of these names.
    pub(crate) fn lacks<'a>(self, names: impl Iterator<Item = &'a str>, user: Option<&str>) -> u8 {
        let mut counted: Vec<&str> = Vec::new();
        for name in names {
            let is_new = !counted.iter().any(|known| is_same_person(known, name));
            if is_new && self.admits(name, user) {
                counted.push(name);
            }
        }
        self.people
            .saturating_sub(counted.len().try_into().unwrap_or(u8::MAX))
    }
}

impl Default for Quorum {
    fn default() -> Self {
        Self::ANYONE
    }
}

pub(crate) fn is_same_person(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

/// What counts when names are compared.
pub(super) fn letters(name: &str) -> impl Iterator<Item = char> {
    // A recorded name is cut short, and a user's id is not.
    let recorded = name.trim().chars().take(LONGEST_NAME);
    recorded
        .filter(|c| *c != ' ' && !is_invisible(*c))
        .flat_map(char::to_lowercase)
}

/// A person's name in a form that is fit for a record, unless it is blank. An auditor must be able
/// to read it, so a mail address stays.
pub(crate) fn recorded_name(name: &str) -> Option<String> {
    let spaced = name
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    let seen: String = spaced.filter(|c| !is_invisible(*c)).collect();
    let name = Redactor::new().redact_id(seen.trim(), None);
    let name: String = name.chars().take(LONGEST_NAME).collect();
    (!name.is_empty()).then_some(name)
}

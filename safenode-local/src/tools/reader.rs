//! Who judges the commands that a call's arguments hold.

use std::collections::BTreeSet;

use super::danger::{self, Danger};
use crate::shell::Source;

pub(crate) enum Reader<'a> {
    BuiltIn,
    /// It is shown each command, in place of the built-in delete, traversal and sudo checks.
    Other(&'a mut dyn FnMut(Source<'_>)),
}

impl Reader<'_> {
    pub(super) fn find(&mut self, source: Source<'_>) -> BTreeSet<Danger> {
        match self {
            Self::BuiltIn => danger::find(source),
            Self::Other(read) => {
                read(source);
                BTreeSet::new()
            }
        }
    }

    pub(super) fn find_in_other_language(&mut self, code: &str) -> BTreeSet<Danger> {
        match self {
            Self::BuiltIn => danger::find_in_other_language(code),
            Self::Other(_) => self.find(Source::Code(code)),
        }
    }
}

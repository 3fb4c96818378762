//! Who judges the commands that a call's arguments hold.

use std::collections::BTreeSet;

use super::danger::{self, Danger};
use super::language;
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
            Self::Other(read) => {
                read(Source::Code(code));
                // Its first line may mislead. But to a shell, plain code such as `set(a)` would
                // print the environment, so it is shown as a script only on some sign of danger.
                let bare = language::without_strings_and_comments(code);
                let dangers = danger::find(Source::Script(&bare));
                if dangers.iter().any(|danger| !danger.is_doubt()) {
                    read(Source::Script(&bare));
                    read(Source::Script(code));
                }
                BTreeSet::new()
            }
        }
    }
}

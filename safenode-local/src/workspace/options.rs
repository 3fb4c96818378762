//! Tells a program's flags from its operands, as `getopt` does.

use crate::shell::Word;

pub(super) struct Options<'a> {
    /// Each flag, with its value if it has one.
    pub flags: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `with_value` lists the flags whose value is the next word.
    pub fn read(args: &'a [Word], with_value: &[&'static str]) -> Self {
        let mut options = Self {
            flags: Vec::new(),
            operands: Vec::new(),
        };
        let mut args = args.iter().map(|arg| arg.text.as_str());
        while let Some(arg) = args.next() {
            if arg == "--" {
                options.operands.extend(args.by_ref());
            } else if !arg.starts_with('-') || arg == "-" {
                options.operands.push(arg);
            } else if let Some(flag) = with_value
                .iter()
                .find(|flag| flag.eq(&&arg) || (flag.len() > 2 && flag.eq_ignore_ascii_case(arg)))
            {
                options.flags.push((flag, args.next()));
            } else if let Some((flag, value)) = arg.split_once('=') {
                options.flags.push((flag, Some(value)));
            } else {
                options.flags.push((arg, None));
                // A group such as `-sSo` may end in a flag that takes a value.
                if let Some(flag) = with_value.iter().find(|flag| ends_group(arg, flag)) {
                    options.flags.push((flag, args.next()));
                }
            }
        }
        options
    }

    /// Whether one of these flags is there, in any letter case.
    pub fn has(&self, names: &[&str]) -> bool {
        let mut flags = self.flags.iter();
        flags.any(|(flag, _)| names.iter().any(|name| name.eq_ignore_ascii_case(flag)))
    }

    /// Whether a short flag, or a group such as `-rf`, has one of these letters.
    pub fn has_letter(&self, letters: &str) -> bool {
        let mut groups = self
            .flags
            .iter()
            .filter(|(flag, _)| !flag.starts_with("--"));
        groups.any(|(group, _)| {
            let mut own_letters = group
                .chars()
                .skip(1)
                .take_while(char::is_ascii_alphanumeric);
            own_letters.any(|letter| letters.contains(letter))
        })
    }

    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let flags = self.flags.iter().filter(|(flag, _)| names.contains(flag));
        flags.filter_map(|(_, value)| *value).collect()
    }
}

fn ends_group(group: &str, flag: &str) -> bool {
    let is_group = group.chars().skip(1).all(|c| c.is_ascii_alphanumeric());
    is_group
        && flag.len() == 2
        && flag
            .strip_prefix('-')
            .is_some_and(|letter| group.ends_with(letter))
}

//! Sorts a command's words into flags and operands, without knowing the program.

use std::cell::OnceCell;

use crate::shell::Word;

pub(super) struct Arguments<'a> {
    pub program: &'a str,
    pub words: &'a [Word],
    pub stdin: &'a str,
    pub operands: Vec<Operand>,
    flags: Vec<Flag<'a>>,
    text: OnceCell<String>,
}

pub(super) struct Operand {
    /// In lower case.
    pub text: String,
    /// Its place among all the words.
    pub index: usize,
    /// It comes right after a flag, so it may be that flag's value, like `x` in `git -C x`.
    pub may_be_value: bool,
}

struct Flag<'a> {
    /// With its dashes, up to any `=`.
    name: &'a str,
    /// What follows the `=`, or else the next word.
    value: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn new(program: &'a str, words: &'a [Word], stdin: &'a str) -> Self {
        let mut operands = Vec::new();
        let mut flags = Vec::new();
        let mut have_flags_ended = false;
        let mut may_be_value = false;
        for (index, word) in words.iter().enumerate() {
            let text = word.text.as_str();
            // `cargo +nightly` takes a toolchain where other programs take a flag.
            if program == "cargo" && text.starts_with('+') {
                continue;
            }
            if have_flags_ended || !text.starts_with('-') || text == "-" {
                operands.push(Operand {
                    text: text.to_ascii_lowercase(),
                    index,
                    may_be_value,
                });
                may_be_value = false;
            } else if let Some((name, value)) = text.split_once('=') {
                flags.push(Flag { name, value });
                may_be_value = false;
            } else {
                let value = words.get(index + 1).map_or("", |next| next.text.as_str());
                flags.push(Flag { name: text, value });
                have_flags_ended = text == "--";
                may_be_value = !have_flags_ended;
            }
        }
        Self {
            program,
            words,
            stdin,
            operands,
            flags,
            text: OnceCell::new(),
        }
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.is(name))
    }

    /// Each value that the flag may have been given.
    pub fn values_of(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.flags
            .iter()
            .filter_map(move |flag| flag.value_for(name))
    }

    /// All the words and the input, in lower case and without white space.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| {
            let mut text: String = self.words.iter().map(|word| word.text.as_str()).collect();
            text.push_str(self.stdin);
            text.retain(|c| !c.is_whitespace());
            text.to_ascii_lowercase()
        })
    }
}

impl<'a> Flag<'a> {
    fn is(&self, name: &str) -> bool {
        match short_letter(name) {
            Some(letter) => self.cluster().contains(letter),
            // Programs in Go take a long flag with one dash or two.
            None => {
                let given = self.name.trim_start_matches('-');
                given.eq_ignore_ascii_case(name.trim_start_matches('-'))
            }
        }
    }

    fn value_for(&self, name: &str) -> Option<&'a str> {
        let Some(letter) = short_letter(name) else {
            return self.is(name).then_some(self.value);
        };
        let (_, attached) = self.cluster().split_once(letter)?;
        Some(if attached.is_empty() {
            self.value
        } else {
            attached
        })
    }

    /// The letters of `-xfd`. A long flag has none.
    fn cluster(&self) -> &'a str {
        let letters = self.name.strip_prefix('-').unwrap_or_default();
        if letters.contains('-') { "" } else { letters }
    }
}

/// The `f` of `-f`.
fn short_letter(name: &str) -> Option<char> {
    match name.as_bytes() {
        [b'-', letter] if letter.is_ascii_alphabetic() => Some(char::from(*letter)),
        _ => None,
    }
}

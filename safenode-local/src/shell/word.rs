//! Reads one word: its quotes, escapes and expansions.

use super::parse::{End, Parser};
use super::syntax::{Hole, UNKNOWN, Word};

/// The characters that end a word unless they are quoted.
const WORD_ENDS: &str = " \t\r\n;&|()<>";

/// What an expansion does to the word that holds it.
#[derive(PartialEq)]
pub(super) enum Expansion {
    Text,
    /// It is `$IFS`, which stands for a space.
    Separator,
}

impl Parser<'_> {
    pub fn word(&mut self) -> Word {
        let mut word = Word::default();
        if !self.count_part() {
            return word;
        }
        let mut is_in_braces = false;
        while let Some(c) = self.chars.next_if(|c| !WORD_ENDS.contains(*c)) {
            is_in_braces = c == '{' || (is_in_braces && c != '}');
            word.has_braces |= is_in_braces && (c == ',' || (c == '.' && self.next_is('.')));
            match c {
                '\\' => self.unquoted_escape(&mut word.text),
                '\'' => self.read_until('\'', &mut word.text, None),
                '"' => self.double_quoted(&mut word, Some('"')),
                '$' if self.eat('\'') => {
                    self.read_until('\'', &mut word.text, Some(Self::c_escape));
                }
                // `$"…"` reads as `"…"`.
                '$' if self.next_is('"') => {}
                '$' | '`' => {
                    if self.expansion(&mut word, c, false) == Expansion::Separator {
                        break;
                    }
                }
                '~' | '{' | ',' | '}' => {
                    word.mark(None);
                    word.text.push(c);
                }
                _ => word.text.push(c),
            }
        }
        word
    }

    /// Reads text in which only expansions and backslashes mean anything. It ends at `close`, or
    /// with none at the end of the input.
    pub fn double_quoted(&mut self, word: &mut Word, close: Option<char>) {
        while let Some(c) = self.chars.next() {
            if Some(c) == close {
                return;
            }
            match c {
                '\\' => match self.chars.next_if(|c| "$`\"\\\n".contains(*c)) {
                    Some('\n') => {}
                    Some(escaped) => word.text.push(escaped),
                    None => word.text.push('\\'),
                },
                '"' if close == Some('}') => {
                    self.nested(|parser| parser.double_quoted(word, Some('"')));
                }
                '$' | '`' => {
                    if self.expansion(word, c, true) == Expansion::Separator {
                        word.text.push(' ');
                    }
                }
                _ => word.text.push(c),
            }
        }
        if close.is_some() {
            self.end_unclosed();
        }
    }

    /// Appends the text up to `close`. If given, `unescape` reads what follows each backslash.
    fn read_until(
        &mut self,
        close: char,
        text: &mut String,
        unescape: Option<fn(&mut Self) -> char>,
    ) {
        while let Some(c) = self.chars.next() {
            if c == close {
                return;
            }
            match unescape {
                Some(unescape) if c == '\\' => text.push(unescape(self)),
                _ => text.push(c),
            }
        }
        self.end_unclosed();
    }

    /// Reads what follows a backslash outside quotes.
    fn unquoted_escape(&mut self, text: &mut String) {
        match self.chars.next() {
            Some('\n') | None => {}
            Some('\r') if self.eat('\n') => {}
            Some(escaped) => {
                // To a POSIX shell `..\..` is four dots, but to Windows it climbs.
                if text.ends_with("..") {
                    text.push('\\');
                }
                text.push(escaped);
            }
        }
    }

    /// Reads what follows a backslash in `$'…'`.
    fn c_escape(&mut self) -> char {
        match self.chars.next_if(|c| !c.is_digit(8)) {
            None => self.character_code(8, 3),
            Some('x') => self.character_code(16, 2),
            Some('u') => self.character_code(16, 4),
            Some('U') => self.character_code(16, 8),
            Some('n') => '\n',
            Some('t') => '\t',
            Some(other) => other,
        }
    }

    fn character_code(&mut self, radix: u32, max_digits: usize) -> char {
        let mut code = 0;
        for _ in 0..max_digits {
            let Some(digit) = self.chars.peek().and_then(|c| c.to_digit(radix)) else {
                break;
            };
            self.chars.next();
            code = code * radix + digit;
        }
        char::from_u32(code).unwrap_or(UNKNOWN)
    }

    /// Reads what follows a backslash between backticks.
    fn backtick_escape(&mut self) -> char {
        self.chars.next_if(|c| "`\\$".contains(*c)).unwrap_or('\\')
    }

    /// Reads what follows `opening`, which is `$` or a backtick.
    fn expansion(&mut self, word: &mut Word, opening: char, is_quoted: bool) -> Expansion {
        let mut inside = Word::default();
        let is_output = opening == '`' || self.next_is('(');
        if opening == '`' {
            self.read_until('`', &mut inside.text, Some(Self::backtick_escape));
            inside.substitutions = self.within(&inside.text, |parser| parser.commands(End::OfText));
        } else if self.eat('(') {
            inside.substitutions = self.substitution();
        } else if self.eat('{') {
            self.nested(|parser| parser.double_quoted(&mut inside, Some('}')));
        } else {
            inside.text = self.variable_name();
            if inside.text.is_empty() {
                word.text.push('$');
                return Expansion::Text;
            }
        }
        let first_command = word.substitutions.len();
        word.substitutions.append(&mut inside.substitutions);
        if inside.text == "IFS" {
            return Expansion::Separator;
        }
        word.mark(Some(Hole {
            variable: (!is_output).then_some(inside),
            commands: first_command..word.substitutions.len(),
            is_quoted,
        }));
        word.text.push(UNKNOWN);
        Expansion::Text
    }

    fn variable_name(&mut self) -> String {
        if let Some(special) = self.chars.next_if(|c| "@*?#!$-".contains(*c)) {
            return special.to_string();
        }
        let mut name = String::new();
        while let Some(c) = self
            .chars
            .next_if(|c| c.is_ascii_alphanumeric() || *c == '_')
        {
            name.push(c);
        }
        name
    }
}

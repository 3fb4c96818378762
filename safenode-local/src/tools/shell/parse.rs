//! Splits a script into simple commands, as a POSIX shell or bash would, in one pass and to a bounded depth.
//!
//! Control flow is flattened: every command that could run is listed, whether or not it would.

use std::iter::Peekable;
use std::str::Chars;

const DEEPEST: usize = 32;
/// Words and substitutions. Each takes a hundred times its text in memory.
const MOST_PARTS: usize = 50_000;
/// Stands in a word for an expansion whose value cannot be known.
pub(super) const UNKNOWN: char = '\u{fffc}';

#[derive(Debug, Default)]
pub(super) struct Word {
    /// After quote removal.
    pub text: String,
    /// The commands in its substitutions.
    pub inner: Vec<Command>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Pipe {
    #[default]
    None,
    /// Its input is the command before it.
    Previous,
    /// Its input is a group or a loop, so any command before it.
    Group,
}

#[derive(Debug, Default)]
pub(super) struct Command {
    pub words: Vec<Word>,
    /// The files that it reads or writes by redirection.
    pub files: Vec<Word>,
    /// Its here-documents and here-strings.
    pub input: Vec<Word>,
    pub pipe: Pipe,
}

impl Command {
    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().chain(&self.files).chain(&self.input)
    }
}

pub(super) struct Script {
    pub commands: Vec<Command>,
    /// Whether a quote, a substitution or a here-document never ends, or the script is too deep or too long.
    pub broken: bool,
}

pub(super) fn script(text: &str) -> Script {
    let mut parser = Parser {
        chars: text.chars().peekable(),
        depth: 0,
        parts: 0,
        broken: false,
    };
    let commands = parser.commands(false);
    Script {
        commands,
        broken: parser.broken,
    }
}

struct Parser<'a> {
    chars: Peekable<Chars<'a>>,
    depth: usize,
    parts: usize,
    broken: bool,
}

struct HereDoc {
    command: usize,
    delimiter: String,
    expands: bool,
}

impl Parser<'_> {
    fn eat(&mut self, expected: char) -> bool {
        self.chars.next_if_eq(&expected).is_some()
    }

    fn skip_blanks(&mut self) {
        while self
            .chars
            .next_if(|c| matches!(c, ' ' | '\t' | '\r'))
            .is_some()
        {}
    }

    /// Counts a part. Past either limit, gives up on the rest of the script.
    fn has_room(&mut self) -> bool {
        self.parts += 1;
        let has_room = self.depth < DEEPEST && self.parts <= MOST_PARTS;
        if !has_room {
            self.broken = true;
            self.chars = "".chars().peekable();
        }
        has_room
    }

    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if !self.has_room() {
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads to the end, or in a substitution to its `)`.
    fn commands(&mut self, in_substitution: bool) -> Vec<Command> {
        let (mut commands, mut current, mut here_docs) =
            (Vec::new(), Command::default(), Vec::new());
        // In `(( 1 << 2 ))` no here-document starts, and in a `case` a `)` closes nothing.
        let (mut parens, mut arithmetic, mut cases) = (
            0_usize,
            in_substitution && self.chars.peek() == Some(&'('),
            0_usize,
        );
        let mut closed = !in_substitution;
        loop {
            self.skip_blanks();
            let Some(&next) = self.chars.peek() else {
                break;
            };
            let mut pipe = Pipe::None;
            match next {
                '#' => {
                    while self.chars.next_if(|c| *c != '\n').is_some() {}
                    continue;
                }
                '<' | '>' => {
                    here_docs.extend(self.redirection(&mut current, commands.len(), arithmetic));
                    continue;
                }
                '\n' | ';' | '&' | '|' | '(' | ')' => drop(self.chars.next()),
                _ => {
                    let word = self.word();
                    let is_descriptor = matches!(self.chars.peek(), Some('<' | '>'))
                        && word.text.bytes().all(|byte| byte.is_ascii_digit());
                    match word.text.as_str() {
                        "case" if current.words.iter().all(|word| is_keyword(&word.text)) => {
                            cases += 1
                        }
                        "esac" => cases = cases.saturating_sub(1),
                        _ => {}
                    }
                    if !is_descriptor && (!word.text.is_empty() || !current.words.is_empty()) {
                        current.words.push(word);
                    }
                    continue;
                }
            }
            match next {
                '&' if self.chars.peek() == Some(&'>') => continue,
                '|' if !self.eat('|') => {
                    self.eat('&');
                    let closes_group = current.words.first().is_none_or(|word| {
                        matches!(word.text.as_str(), "}" | "done" | "fi" | "esac")
                    });
                    pipe = if closes_group {
                        Pipe::Group
                    } else {
                        Pipe::Previous
                    };
                }
                '(' => {
                    (parens, arithmetic) =
                        (parens + 1, arithmetic || self.chars.peek() == Some(&'('))
                }
                ')' if parens == 0 && cases == 0 && in_substitution => {
                    closed = true;
                    break;
                }
                ')' => (parens, arithmetic) = (parens.saturating_sub(1), arithmetic && parens > 1),
                _ => {}
            }
            if current.all_words().next().is_some()
                || here_docs
                    .last()
                    .is_some_and(|doc: &HereDoc| doc.command == commands.len())
            {
                commands.push(std::mem::take(&mut current));
            }
            // A pipe carries over a line break or a `(` to the command that follows.
            if pipe != Pipe::None {
                current.pipe = pipe;
            }
            if next == '\n' {
                for doc in here_docs.drain(..) {
                    let body = self.here_doc(&doc);
                    commands
                        .get_mut(doc.command)
                        .into_iter()
                        .zip([body])
                        .for_each(|(command, body)| command.input.push(body));
                }
            }
        }
        self.broken |= !closed;
        commands.push(current);
        commands
    }

    fn redirection(
        &mut self,
        command: &mut Command,
        index: usize,
        arithmetic: bool,
    ) -> Option<HereDoc> {
        let reads = self.chars.next() == Some('<');
        if self.eat('(') {
            command.words.push(Word {
                text: UNKNOWN.into(),
                inner: self.nested(|parser| parser.commands(true)),
            });
            return None;
        }
        let here = reads && self.eat('<');
        let here_string = here && self.eat('<');
        self.chars.next_if(|c| {
            if here {
                *c == '-' && !here_string
            } else {
                matches!(c, '>' | '&' | '|')
            }
        });
        self.skip_blanks();
        let quoted = matches!(self.chars.peek(), Some('\'' | '"' | '\\'));
        let word = self.word();
        if here && !here_string && !arithmetic {
            if quoted
                || word
                    .text
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-.!".contains(c))
            {
                return Some(HereDoc {
                    command: index,
                    delimiter: word.text,
                    expands: !quoted,
                });
            }
            self.broken = true;
        }
        if here_string {
            &mut command.input
        } else {
            &mut command.files
        }
        .push(word);
        None
    }

    fn here_doc(&mut self, doc: &HereDoc) -> Word {
        let mut body = String::new();
        loop {
            if self.chars.peek().is_none() {
                self.broken = true;
                break;
            }
            let line: String = self.chars.by_ref().take_while(|c| *c != '\n').collect();
            if line.trim() == doc.delimiter {
                break;
            }
            body.extend([line.as_str(), "\n"]);
        }
        if !doc.expands {
            return Word {
                text: body,
                inner: Vec::new(),
            };
        }
        let mut word = Word::default();
        self.within(&body, |parser| parser.quoted(&mut word, None));
        word
    }

    /// Reads text that was cut out of the script.
    fn within<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Parser<'_>) -> T) -> T {
        let mut parser = Parser {
            chars: text.chars().peekable(),
            depth: self.depth,
            parts: self.parts,
            broken: false,
        };
        let result = parser.nested(|parser| read(parser));
        self.broken |= parser.broken;
        self.parts = parser.parts;
        result
    }

    fn word(&mut self) -> Word {
        let mut word = Word::default();
        if !self.has_room() {
            return word;
        }
        while let Some(c) = self.chars.next_if(|c| !" \t\r\n;&|()<>".contains(*c)) {
            match c {
                '\\' => match self.chars.next() {
                    Some('\n') | None => {}
                    Some('\r') if self.eat('\n') => {}
                    // To a POSIX shell `..\..` is four dots, but to Windows it climbs.
                    Some(c) if word.text.ends_with("..") => word.text.extend(['\\', c]),
                    Some(c) => word.text.push(c),
                },
                '\'' => self.until(&mut word.text, '\'', |_, c| c),
                '"' => self.quoted(&mut word, Some('"')),
                '$' if self.eat('\'') => self.until(&mut word.text, '\'', |parser, c| {
                    if c == '\\' { parser.c_escape() } else { c }
                }),
                '$' if self.chars.peek() == Some(&'"') => {}
                '$' | '`' => {
                    if self.expansion(&mut word, c) {
                        break;
                    }
                }
                c => word.text.push(c),
            }
        }
        word
    }

    fn until(&mut self, text: &mut String, close: char, decode: impl Fn(&mut Self, char) -> char) {
        while let Some(c) = self.chars.next() {
            if c == close {
                return;
            }
            text.push(decode(self, c));
        }
        self.broken = true;
    }

    /// The character after a backslash in `$'…'`.
    fn c_escape(&mut self) -> char {
        let (radix, most) = match self.chars.next_if(|c| !c.is_digit(8)) {
            None => (8, 3),
            Some('x') => (16, 2),
            Some('u') => (16, 4),
            Some('U') => (16, 8),
            Some('n') => return '\n',
            Some('t') => return '\t',
            Some(other) => return other,
        };
        let digits =
            std::iter::from_fn(|| self.chars.next_if(|c| c.is_digit(radix))?.to_digit(radix))
                .take(most);
        char::from_u32(digits.fold(0, |code, digit| code * radix + digit)).unwrap_or(UNKNOWN)
    }

    /// Reads text in which only expansions and backslashes mean anything, up to `close` or with none to the end.
    fn quoted(&mut self, word: &mut Word, close: Option<char>) {
        while let Some(c) = self.chars.next() {
            match c {
                c if Some(c) == close => return,
                '\\' => word.text.extend(
                    self.chars
                        .next_if(|c| "$`\"\\\n".contains(*c))
                        .or(Some('\\'))
                        .filter(|c| *c != '\n'),
                ),
                '"' if close == Some('}') => self.nested(|parser| parser.quoted(word, Some('"'))),
                '$' | '`' => {
                    if self.expansion(word, c) {
                        word.text.push(' ');
                    }
                }
                c => word.text.push(c),
            }
        }
        self.broken |= close.is_some();
    }

    /// Reads what follows `$` or a backtick. Returns whether it is `$IFS`, which stands for a space.
    fn expansion(&mut self, word: &mut Word, opening: char) -> bool {
        let mut name = Word::default();
        if opening == '`' {
            self.until(&mut name.text, '`', |parser, c| {
                if c == '\\' {
                    parser.chars.next_if(|c| "`\\$".contains(*c)).unwrap_or(c)
                } else {
                    c
                }
            });
            word.inner
                .extend(self.within(&name.text, |parser| parser.commands(false)));
        } else if self.eat('(') {
            word.inner
                .extend(self.nested(|parser| parser.commands(true)));
        } else if self.eat('{') {
            self.nested(|parser| parser.quoted(&mut name, Some('}')));
            word.inner.append(&mut name.inner);
        } else {
            name.text
                .extend(self.chars.next_if(|c| "@*?#!$-".contains(*c)));
            if name.text.is_empty() {
                name.text.extend(std::iter::from_fn(|| {
                    self.chars
                        .next_if(|c| c.is_ascii_alphanumeric() || *c == '_')
                }));
            }
            if name.text.is_empty() {
                word.text.push('$');
                return false;
            }
        }
        if name.text != "IFS" {
            word.text.push(UNKNOWN);
        }
        name.text == "IFS"
    }
}

pub(super) fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "!" | "{" | "coproc"
    )
}

//! Splits a script into simple commands as bash would, in one pass and to a bounded depth.
//!
//! Control flow is flattened: every command that could run is listed, whether or not it would.

use std::iter::Peekable;
use std::mem;
use std::str::Chars;

use super::Coverage;
use super::syntax::{Command, Direction, Paren, Pipe, UNKNOWN, Word};

const MAX_NESTING: usize = 32;
/// Words and substitutions. Each takes a hundred times its text in memory.
const MAX_PARTS: usize = 50_000;

pub(super) struct Script {
    pub commands: Vec<Command>,
    pub coverage: Coverage,
}

pub(super) fn script(text: &str) -> Script {
    let mut parser = Parser::new(text);
    let mut commands = parser.commands(End::OfText);
    // A shell runs nothing of a command that it cannot finish reading.
    if parser.ends_unclosed && parser.coverage != Coverage::Truncated {
        commands.pop();
    }
    Script {
        commands,
        coverage: parser.coverage,
    }
}

pub(super) struct Parser<'a> {
    pub chars: Peekable<Chars<'a>>,
    coverage: Coverage,
    /// Whether the text ends inside a quote or a substitution.
    ends_unclosed: bool,
    depth: usize,
    parts: usize,
}

/// Where a list of commands stops.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    OfText,
    /// At the `)` that closes a substitution.
    OfSubstitution,
}

/// A here-document whose body starts on the next line.
struct HereDoc {
    command_index: usize,
    delimiter: String,
    expands: bool,
}

/// A list of commands that is being read.
#[derive(Default)]
struct List {
    finished: Vec<Command>,
    current: Command,
    here_docs: Vec<HereDoc>,
    open_parens: usize,
    /// In a `case`, a `)` closes nothing.
    open_cases: usize,
    /// In `(( 1 << 2 ))`, no here-document starts.
    in_arithmetic: bool,
}

impl List {
    fn finish_command(&mut self) {
        let last_doc = self.here_docs.last();
        let awaits_input = last_doc.is_some_and(|doc| doc.command_index == self.finished.len());
        // An empty command stays, so that a pipe carries over a line break or a `(`.
        if !self.current.is_empty() || awaits_input {
            self.finished.push(mem::take(&mut self.current));
        }
    }

    fn pipe_into_next_command(&mut self) {
        let first_word = self.current.words.first();
        let ends_group = first_word.is_none_or(|word| word.is_one_of(&["}", "done", "fi", "esac"]));
        self.finish_command();
        self.current.pipe = if ends_group {
            Pipe::Group
        } else {
            Pipe::Previous
        };
    }

    /// In `[[ a > b ]]`, nothing is redirected.
    fn is_in_test(&self) -> bool {
        let words = &self.current.words;
        let program = words.iter().take(3).find(|word| !word.is_keyword());
        program.is_some_and(|word| word.text == "[[")
            && words.last().is_some_and(|word| word.text != "]]")
    }

    fn close_paren(&mut self) {
        self.open_parens = self.open_parens.saturating_sub(1);
        if self.open_parens == 0 {
            self.in_arithmetic = false;
        }
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            chars: text.chars().peekable(),
            coverage: Coverage::Complete,
            ends_unclosed: false,
            depth: 0,
            parts: 0,
        }
    }

    fn reduce_coverage(&mut self, coverage: Coverage) {
        self.coverage = self.coverage.max(coverage);
    }

    /// Notes that the text ended inside a quote or a substitution.
    pub fn end_unclosed(&mut self) {
        self.ends_unclosed = true;
        self.reduce_coverage(Coverage::Uncertain);
    }

    /// Takes the next character if it is `expected`.
    pub fn eat(&mut self, expected: char) -> bool {
        self.chars.next_if_eq(&expected).is_some()
    }

    pub fn next_is(&mut self, expected: char) -> bool {
        self.chars.peek() == Some(&expected)
    }

    fn skip_while(&mut self, skips: impl Fn(char) -> bool) {
        while self.chars.next_if(|c| skips(*c)).is_some() {}
    }

    fn skip_blanks(&mut self) {
        self.skip_while(|c| matches!(c, ' ' | '\t' | '\r'));
    }

    /// Counts a part, and says whether it fits. Past either limit, the rest of the text is dropped.
    pub fn count_part(&mut self) -> bool {
        self.parts += 1;
        let fits = self.depth < MAX_NESTING && self.parts <= MAX_PARTS;
        if !fits {
            self.reduce_coverage(Coverage::Truncated);
            self.chars = "".chars().peekable();
        }
        fits
    }

    /// Reads one level deeper, if the limits allow it.
    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if !self.count_part() {
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads text that was cut out of the script, under the same limits.
    pub fn within<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Parser<'_>) -> T) -> T {
        let mut inner = Parser::new(text);
        inner.depth = self.depth;
        inner.parts = self.parts;
        let result = inner.nested(|parser| read(parser));
        self.reduce_coverage(inner.coverage);
        self.parts = inner.parts;
        result
    }

    /// Reads the commands of a substitution whose `(` has been taken.
    pub fn substitution(&mut self) -> Vec<Command> {
        self.nested(|parser| parser.commands(End::OfSubstitution))
    }

    pub fn commands(&mut self, end: End) -> Vec<Command> {
        let in_substitution = end == End::OfSubstitution;
        let mut list = List {
            in_arithmetic: in_substitution && self.next_is('('),
            ..List::default()
        };
        loop {
            self.skip_blanks();
            let Some(&next) = self.chars.peek() else {
                if in_substitution {
                    self.end_unclosed();
                }
                break;
            };
            match next {
                '#' => self.skip_while(|c| c != '\n'),
                '<' | '>' => self.redirection(&mut list),
                ')' if in_substitution && list.open_parens == 0 && list.open_cases == 0 => {
                    self.chars.next();
                    break;
                }
                '\n' | ';' | '&' | '|' | '(' | ')' => {
                    self.chars.next();
                    self.operator(next, &mut list);
                }
                _ => self.argument(&mut list),
            }
        }
        list.finished.push(list.current);
        list.finished
    }

    fn argument(&mut self, list: &mut List) {
        let word = self.word();
        let words = &mut list.current.words;
        if word.text == "case" && words.iter().all(Word::is_keyword) {
            list.open_cases += 1;
        } else if word.text == "esac" {
            list.open_cases = list.open_cases.saturating_sub(1);
        }
        // The `2` in `2>/dev/null` is no argument.
        let precedes_redirection = self.next_is('<') || self.next_is('>');
        let is_descriptor = precedes_redirection && word.text.bytes().all(|b| b.is_ascii_digit());
        let is_empty_program = word.text.is_empty() && words.is_empty();
        if !is_descriptor && !is_empty_program {
            words.push(word);
        }
    }

    /// Reads the rest of an operator whose first character has been taken.
    fn operator(&mut self, first: char, list: &mut List) {
        match first {
            // `&>` is a redirection.
            '&' if self.next_is('>') => {}
            '|' => {
                if self.eat('|') {
                    list.finish_command();
                } else {
                    self.eat('&');
                    list.pipe_into_next_command();
                }
            }
            '(' => {
                list.open_parens += 1;
                list.in_arithmetic |= self.next_is('(');
                list.finish_command();
                list.current.parens.push(Paren::Open);
            }
            ')' => {
                list.close_paren();
                list.finish_command();
                list.current.parens.push(Paren::Close);
            }
            '\n' => {
                list.finish_command();
                for doc in list.here_docs.drain(..) {
                    let body = self.here_doc_body(&doc);
                    if let Some(command) = list.finished.get_mut(doc.command_index) {
                        command.input.push(body);
                    }
                }
            }
            _ => list.finish_command(),
        }
    }

    fn redirection(&mut self, list: &mut List) {
        let reads = self.chars.next() == Some('<');
        if self.eat('(') {
            let mut word = Word::literal(UNKNOWN);
            word.substitutions = self.substitution();
            list.current.words.push(word);
            return;
        }
        let is_inline = reads && self.eat('<');
        if !is_inline {
            let second = self.chars.next_if(|c| matches!(c, '>' | '&' | '|'));
            self.skip_blanks();
            let file = self.word();
            let is_descriptor = file.text.chars().all(|c| c.is_ascii_digit() || c == '-');
            let direction = match second {
                _ if list.in_arithmetic || list.is_in_test() => Direction::Neither,
                Some('&') if is_descriptor => Direction::Neither,
                None if reads => Direction::Read,
                _ => Direction::Write,
            };
            list.current.redirect(file, direction);
        } else if self.eat('<') {
            self.skip_blanks();
            list.current.input.push(self.word());
        } else {
            self.here_doc_start(list);
        }
    }

    /// Reads what follows `<<`.
    fn here_doc_start(&mut self, list: &mut List) {
        self.eat('-');
        self.skip_blanks();
        let is_quoted = matches!(self.chars.peek(), Some('\'' | '"' | '\\'));
        let delimiter = self.word();
        let is_usual = |c: char| c.is_alphanumeric() || "_-.!".contains(c);
        if list.in_arithmetic {
            list.current.redirect(delimiter, Direction::Neither);
        } else if is_quoted || delimiter.text.chars().all(is_usual) {
            list.here_docs.push(HereDoc {
                command_index: list.finished.len(),
                delimiter: delimiter.text,
                expands: !is_quoted,
            });
        } else {
            self.reduce_coverage(Coverage::Uncertain);
            list.current.redirect(delimiter, Direction::Neither);
        }
    }

    fn here_doc_body(&mut self, doc: &HereDoc) -> Word {
        let mut body = String::new();
        loop {
            if self.chars.peek().is_none() {
                self.reduce_coverage(Coverage::Uncertain);
                break;
            }
            let line: String = self.chars.by_ref().take_while(|c| *c != '\n').collect();
            if line.trim() == doc.delimiter {
                break;
            }
            body.push_str(&line);
            body.push('\n');
        }
        if !doc.expands {
            return Word::literal(body);
        }
        let mut word = Word::default();
        self.within(&body, |parser| parser.double_quoted(&mut word, None));
        word
    }
}

//! Works out a word's value: braces, a tilde, variables and the output of well-known commands.

use std::collections::BTreeSet;
use std::mem;

use super::download::is_downloaded;
use super::output::{file_name, parent, printed_by};
use super::scope::{FOLDER, Scope};
use super::syntax::{Command, Hole, Pipe, SOME_NAME, UNKNOWN, Word};
use super::wrapper::is_assignment;

/// How many words one word may become.
const MAX_WORDS: usize = 256;
/// The longest word whose braces are expanded.
const MAX_BRACED_CHARS: usize = 1024;
/// What each word that is made costs, beside its text.
const WORD_COST: usize = 8;

#[derive(Clone, Copy)]
enum Token<'a> {
    Plain(char),
    /// A tilde, a brace or a comma outside quotes.
    Special(char),
    Hole(&'a Hole),
}

pub(super) struct Expander<'a> {
    /// Its own copy, since a substitution may change folder.
    scope: Scope,
    bytes_left: &'a mut usize,
    /// The variables that were read, and the folder.
    pub names_read: BTreeSet<String>,
    /// Whether something was left out for its size.
    pub is_truncated: bool,
}

impl<'a> Expander<'a> {
    pub fn new(scope: &Scope, bytes_left: &'a mut usize) -> Self {
        Self {
            names_read: BTreeSet::from([FOLDER.to_owned()]),
            scope: scope.clone(),
            bytes_left,
            is_truncated: false,
        }
    }

    pub fn command(&mut self, command: &Command) -> Command {
        let mut expanded = Command {
            words: self.words(&command.words),
            pipe: command.pipe,
            ..Command::default()
        };
        for (file, direction) in command.redirections() {
            for file in self.word(file, false) {
                expanded.redirect(file, direction);
            }
        }
        for input in &command.input {
            expanded.input.extend(self.word(input, false));
        }
        expanded
    }

    pub fn words(&mut self, words: &[Word]) -> Vec<Word> {
        let mut expanded = Vec::new();
        for word in words {
            expanded.extend(self.word(word, !is_assignment(word)));
        }
        expanded
    }

    fn spend(&mut self, bytes: usize) -> bool {
        let bytes_left = self.bytes_left.checked_sub(bytes + WORD_COST);
        *self.bytes_left = bytes_left.unwrap_or(0);
        self.is_truncated |= bytes_left.is_none();
        bytes_left.is_some()
    }

    /// With `splits`, a value outside quotes becomes several words where it has spaces.
    fn word(&mut self, word: &Word, splits: bool) -> Vec<Word> {
        let mut words = Vec::new();
        if !self.spend(word.text.len()) {
            return words;
        }
        if word.marks.is_empty() {
            words.push(Word::literal(&word.text));
        } else {
            for tokens in self.without_braces(tokens(word)) {
                words.extend(self.fill(&tokens, &word.substitutions, splits));
            }
        }
        let has_download = is_downloaded(word);
        for word in &mut words {
            word.has_download = has_download;
        }
        words
    }

    fn without_braces<'w>(&mut self, tokens: Vec<Token<'w>>) -> Vec<Vec<Token<'w>>> {
        let mut finished = Vec::new();
        let mut waiting = vec![tokens];
        while let Some(tokens) = waiting.pop() {
            let Some(choices) = first_braces(&tokens) else {
                finished.push(tokens);
                continue;
            };
            let count = finished.len() + waiting.len() + choices.len();
            if count > MAX_WORDS || !self.spend(tokens.len() * choices.len()) {
                self.is_truncated = true;
                break;
            }
            waiting.extend(choices.into_iter().rev());
        }
        finished
    }

    fn fill(&mut self, tokens: &[Token<'_>], commands: &[Command], splits: bool) -> Vec<Word> {
        let mut words = Vec::new();
        let mut current = Word::default();
        let mut may_vanish = false;
        let mut rest = tokens;
        while let Some((token, after)) = rest.split_first() {
            rest = after;
            let hole = match *token {
                Token::Special('~') if current.text.is_empty() || current.text.ends_with('=') => {
                    current.text.push_str(&self.home(rest));
                    continue;
                }
                Token::Plain(c) | Token::Special(c) => {
                    current.text.push(c);
                    continue;
                }
                Token::Hole(hole) => hole,
            };
            let commands = commands.get(hole.commands.clone()).unwrap_or_default();
            let values = match &hole.variable {
                Some(inside) => vec![self.variable(inside, commands, rest, &mut current)],
                None => self
                    .output(commands)
                    .unwrap_or_else(|| vec![UNKNOWN.into()]),
            };
            // Each line of a listing is a word, with whatever came before the listing.
            let prefix = if values.len() > 1 {
                current.text.clone()
            } else {
                String::new()
            };
            for (index, value) in values.iter().enumerate() {
                if !self.spend(prefix.len() + value.len()) {
                    return words;
                }
                if index > 0 {
                    words.push(mem::replace(&mut current, Word::literal(&prefix)));
                }
                if splits && !hole.is_quoted {
                    may_vanish = true;
                    append_split(value, &mut current, &mut words);
                } else {
                    current.text.push_str(value);
                }
            }
        }
        if !(may_vanish && current.text.is_empty()) {
            words.push(current);
        }
        words
    }

    /// What a tilde becomes before these tokens.
    fn home(&mut self, after: &[Token<'_>]) -> String {
        match after.first() {
            None | Some(Token::Plain('/')) => self.read("HOME").unwrap_or_else(|| UNKNOWN.into()),
            // Another user's, whose name follows.
            Some(Token::Plain(c)) if c.is_ascii_alphabetic() => "/home/".into(),
            Some(Token::Hole(_)) => "/home/".into(),
            _ => "~".into(),
        }
    }

    fn read(&mut self, name: &str) -> Option<String> {
        let name = if name == "PWD" { FOLDER } else { name };
        self.names_read.insert(name.to_owned());
        self.scope.value(name).map(String::from)
    }

    /// The value of `${inside}`. `word` is told if the variable is unknown.
    fn variable(
        &mut self,
        inside: &Word,
        commands: &[Command],
        after: &[Token<'_>],
        word: &mut Word,
    ) -> String {
        let filled = self.fill(&tokens(inside), commands, false);
        let text = filled.first().map_or("", |word| word.text.as_str());
        if matches!(text, "$" | "!" | "?") || text.starts_with('#') {
            return SOME_NAME.into();
        }
        let name_len = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_@".contains(c));
        let (name, operation) = text.split_at(name_len.unwrap_or(text.len()));
        let operation = operation
            .trim_start_matches("[@]")
            .trim_start_matches("[*]");
        let operator = operation.trim_start_matches(':');
        if operator.starts_with('+') {
            return SOME_NAME.into();
        }
        let default = operator.strip_prefix(['-', '=']);
        match self.read(name) {
            Some(value) if value.is_empty() => default.unwrap_or_default().to_owned(),
            Some(value) if default.is_some() || operator.starts_with('?') => value,
            Some(value) => edited(&value, operation),
            None => {
                word.unknown_variables.push(name.to_owned());
                match default {
                    Some(default) if let Some(rest) = default.strip_prefix('~') => {
                        self.home(&[]) + rest
                    }
                    Some(default) if !default.is_empty() => default.to_owned(),
                    _ => self.usual_value(name, after),
                }
            }
        }
    }

    /// What a variable that the script does not set is taken to hold.
    fn usual_value(&self, name: &str, after: &[Token<'_>]) -> String {
        // If the variable is not set, `$TMPDIR/*` is `/*`.
        let is_all = matches!(
            after,
            [Token::Plain('/')] | [Token::Plain('/'), Token::Plain('*')]
        );
        match name {
            "TMPDIR" | "TEMP" | "TMP" if !is_all && (name == "TMPDIR" || self.scope.is_windows) => {
                self.scope.temp().to_owned()
            }
            "USER" | "LOGNAME" | "USERNAME" | "UID" | "RANDOM" | "PPID" | "BASHPID" => {
                SOME_NAME.into()
            }
            _ => UNKNOWN.into(),
        }
    }

    /// The lines that a substitution prints, if they can be told.
    fn output(&mut self, commands: &[Command]) -> Option<Vec<String>> {
        let outer = self.scope.clone();
        let mut finished = Some(Vec::new());
        let mut piped = Some(Vec::new());
        for command in commands.iter().filter(|command| !command.words.is_empty()) {
            let expanded = self.command(command);
            if command.pipe == Pipe::None {
                finished = concat(finished, piped.take());
            }
            piped = match expanded.words.as_slice() {
                [cd, folder] if cd.text == "cd" => {
                    self.scope.change_folder(&folder.text);
                    Some(Vec::new())
                }
                _ => printed_by(&expanded, &self.scope, piped),
            };
        }
        self.scope = outer;
        concat(finished, piped).filter(|lines| (1..=MAX_WORDS).contains(&lines.len()))
    }
}

fn concat(first: Option<Vec<String>>, second: Option<Vec<String>>) -> Option<Vec<String>> {
    let mut all = first?;
    all.extend(second?);
    Some(all)
}

fn tokens(word: &Word) -> Vec<Token<'_>> {
    let mut marks = word.marks.iter().peekable();
    let mut tokens = Vec::new();
    for (offset, c) in word.text.char_indices() {
        tokens.push(match marks.next_if(|mark| mark.offset == offset) {
            Some(mark) => mark.hole.as_ref().map_or(Token::Special(c), Token::Hole),
            None => Token::Plain(c),
        });
    }
    tokens
}

/// The words that the first `{a,b}` to close makes. A range such as `{1..9}` becomes one name.
fn first_braces<'a>(tokens: &[Token<'a>]) -> Option<Vec<Vec<Token<'a>>>> {
    let is_comma = |token: &Token<'_>| matches!(token, Token::Special(','));
    let mut opened = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Token::Special('{') if tokens.len() > MAX_BRACED_CHARS => {
                return Some(vec![vec![Token::Plain(UNKNOWN)]]);
            }
            Token::Special('{') => opened.push(index),
            Token::Special('}') if let Some(start) = opened.pop() => {
                let before = tokens.get(..start)?;
                let inside = tokens.get(start + 1..index)?;
                let after = tokens.get(index + 1..)?;
                if inside.iter().any(is_comma) {
                    let choices = inside.split(is_comma);
                    return Some(
                        choices
                            .map(|choice| [before, choice, after].concat())
                            .collect(),
                    );
                }
                let is_dots =
                    |pair: &[Token<'_>]| matches!(pair, [Token::Plain('.'), Token::Plain('.')]);
                if inside.windows(2).any(is_dots) {
                    return Some(vec![[before, &[Token::Plain(SOME_NAME)], after].concat()]);
                }
            }
            _ => {}
        }
    }
    None
}

fn append_split(value: &str, current: &mut Word, finished: &mut Vec<Word>) {
    for c in value.chars() {
        if !c.is_ascii_whitespace() {
            current.text.push(c);
        } else if !current.text.is_empty() {
            finished.push(mem::take(current));
        }
    }
}

/// A known value after an operation such as `%.txt` or `##*/`.
fn edited(value: &str, operation: &str) -> String {
    let result = match operation {
        "" => Some(value),
        "##*/" => Some(file_name(value)),
        "%/*" => Some(parent(value)),
        "%.*" => Some(value.rsplit_once('.').map_or(value, |(stem, _)| stem)),
        _ if operation.contains(['*', '?', '[']) => None,
        _ if let Some(end) = operation.strip_prefix('%') => value
            .strip_suffix(end.trim_start_matches('%'))
            .or(Some(value)),
        _ if let Some(start) = operation.strip_prefix('#') => value
            .strip_prefix(start.trim_start_matches('#'))
            .or(Some(value)),
        _ => None,
    };
    match result {
        // What was cut off made it a narrow pattern, and what is left is still one.
        Some(result) if result != value => result.replace('*', &SOME_NAME.to_string()),
        Some(result) => result.to_owned(),
        None => UNKNOWN.into(),
    }
}

//! A TOML file's text, and the places in it that errors point at.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use safenode_sdk::ConfigError;
use safenode_sdk::redact::{MAX_DEPTH, Redactor};
use serde_json::{Map, Number, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A TOML document.
pub(crate) struct Source<'a> {
    file: File<'a>,
    tree: Spanned<DeValue<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct File<'a> {
    /// What errors call it.
    pub name: &'a str,
    pub text: &'a str,
}

/// A place in a file.
#[derive(Clone, Copy)]
pub(crate) struct Mark<'a> {
    file: File<'a>,
    value: &'a DeValue<'a>,
    start: usize,
    end: usize,
}

impl<'a> Source<'a> {
    pub fn parse(file: File<'a>) -> Result<Self, ConfigError> {
        // The parser bounds brackets and the dots in a key, each on their own. Together they can
        // nest thousands of levels deep, and such a tree is dropped recursively.
        const STACK_BYTES: usize = 16 << 20;

        stacker::grow(STACK_BYTES, || {
            let source = Self::parse_at_any_depth(file)?;
            source.root().refuse_deeper_than(MAX_DEPTH)?;
            Ok(source)
        })
    }

    fn parse_at_any_depth(file: File<'a>) -> Result<Self, ConfigError> {
        let table = DeTable::parse(file.text).map_err(|error| {
            let place = error.span().unwrap_or_default();
            let why = hint(file.text, place.start).unwrap_or(error.message());
            file.error(place, format_args!("this is not valid TOML: {why}"))
        })?;
        let tree = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        Ok(Self { file, tree })
    }

    pub fn root(&self) -> Mark<'_> {
        Mark {
            file: self.file,
            value: self.tree.get_ref(),
            start: 0,
            end: 0,
        }
    }
}

/// A better message than the parser's, for the mistakes that people make most.
fn hint(text: &str, at: usize) -> Option<&'static str> {
    if text.trim_start().starts_with('{') {
        return Some("it looks like JSON, so name the file .json");
    }
    match text.get(at..)?.chars().next()? {
        '“' | '”' | '‘' | '’' => Some("this is a curly quote; write ' or \""),
        '\u{a0}' => Some("this is a no-break space; write a plain one"),
        _ if text.get(..at)?.ends_with('\\') => {
            Some("a backslash starts an escape in \" quotes; write the text in ''' quotes")
        }
        _ => None,
    }
}

impl File<'_> {
    fn line_of(self, at: usize) -> usize {
        let before = self.text.get(..at).unwrap_or_default();
        before.matches('\n').count() + 1
    }

    fn error(self, place: Range<usize>, message: impl Display) -> ConfigError {
        let start = self.text.floor_char_boundary(place.start);
        let line = self.line_of(start);
        let error = ConfigError::new(format_args!("{}:{line}: {message}", self.name));

        // Only the place's first line is shown.
        let (before, rest) = self.text.split_at(start);
        let before = before.rsplit('\n').next().unwrap_or_default();
        let rest = rest.split('\n').next().unwrap_or_default();
        let shown = [before, rest].concat();
        // A long line is cut around its mark, and half a secret is no longer recognised.
        let redacted = Redactor::new().redact_text(&shown).value;
        let marked = if redacted == shown {
            before.len()..before.len() + rest.floor_char_boundary(place.len())
        } else {
            0..redacted.len()
        };
        let snippet = Snippet::source(redacted)
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(marked));
        let group = Group::with_level(Level::ERROR).element(snippet);
        error.with_excerpt(&Renderer::plain().render(&[group]))
    }
}

impl<'a> Mark<'a> {
    /// An error that shows this place.
    pub fn error(self, message: impl Display) -> ConfigError {
        self.file.error(self.start..self.end, message)
    }

    pub fn member(self, key: &str) -> Self {
        self.value.get(key).map_or(self, |member| self.of(member))
    }

    pub fn item(self, index: usize) -> Self {
        self.value.get(index).map_or(self, |item| self.of(item))
    }

    /// The place of a member's name.
    pub fn key(self, key: &str) -> Self {
        let entry = self
            .value
            .as_table()
            .and_then(|table| table.get_key_value(key));
        entry.map_or(self, |(key, _)| self.at(key.span()))
    }

    /// The place of some bytes of this value, which is `text`. Escapes shift them in the file, so
    /// they are found as the same occurrence of the same characters.
    pub fn part(self, text: &str, part: Range<usize>) -> Self {
        let written = self.file.text.get(self.start..self.end);
        let (Some(written), Some(before), Some(wanted)) =
            (written, text.get(..part.start), text.get(part))
        else {
            return self;
        };
        let earlier = before.matches(wanted).count();
        let inside = written.trim_start_matches(written.chars().next().unwrap_or('"'));
        let Some((offset, _)) = inside.match_indices(wanted).nth(earlier) else {
            return self;
        };
        let start = self.end - inside.len() + offset;
        self.at(start..start + wanted.len())
    }

    /// The value as JSON, in which a date is text.
    pub fn to_json(self) -> Result<Value, ConfigError> {
        let unfit = || self.error("this number is too large, or is no number");
        Ok(match self.value {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(value) => (*value).into(),
            DeValue::Datetime(moment) => moment.to_string().into(),
            DeValue::Integer(digits) => {
                let number = i64::from_str_radix(digits.as_str(), digits.radix());
                number.map_err(|_| unfit())?.into()
            }
            DeValue::Float(digits) => {
                let number = digits.as_str().parse().ok().and_then(Number::from_f64);
                number.ok_or_else(unfit)?.into()
            }
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.of(item).to_json());
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => {
                let mut object = Map::new();
                for (key, member) in table {
                    let member = self.of(member).to_json()?;
                    object.insert(key.get_ref().to_string(), member);
                }
                Value::Object(object)
            }
        })
    }

    fn refuse_deeper_than(self, levels: usize) -> Result<(), ConfigError> {
        let Some(levels) = levels.checked_sub(1) else {
            return Err(self.error("this is nested too deeply"));
        };
        let items = self.value.as_array().into_iter().flatten();
        let members = self.value.as_table().into_iter().flat_map(DeTable::values);
        for inner in items.chain(members) {
            self.of(inner).refuse_deeper_than(levels)?;
        }
        Ok(())
    }

    fn of(self, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self {
            value: value.get_ref(),
            ..self.at(value.span())
        }
    }

    fn at(self, place: Range<usize>) -> Self {
        Self {
            start: place.start,
            end: place.end,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{File, Source};

    #[test]
    fn dotted_keys_inside_brackets_are_refused_however_deep_they_go() {
        let level = format!("{{ {}a = ", "a.".repeat(75));
        let deep = format!("a = {}1{}", level.repeat(75), "}".repeat(75));
        for (text, why) in [
            (deep.clone(), "nested too deeply"),
            (deep + "\n=", "not valid TOML"),
        ] {
            let file = File {
                name: "policy",
                text: &text,
            };
            let error = Source::parse(file).err().unwrap().to_string();
            assert!(error.contains(why), "{error}");
        }
    }
}

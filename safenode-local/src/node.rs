//! Reads a policy's values so that every refusal names the word, its place and the likely fix.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use safenode_sdk::{ConfigError, Glob, json};
use serde_json::Value;

use crate::source::Mark;

/// The largest policy that is read.
pub(crate) const LARGEST_POLICY: usize = 4 << 20;
/// How much of an unknown word an error repeats.
const MAX_QUOTED_CHARS: usize = 80;
/// How like a known word an unknown one must be, from 0 to 1, to be taken for a misspelling of it.
const MIN_LIKENESS: f64 = 0.801;

/// A policy's text as people save it: UTF-8 or, with a byte order mark, UTF-16.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ConfigError> {
    if bytes.len() > LARGEST_POLICY {
        return Err(ConfigError::new("the policy is over 4 MiB"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(ConfigError::new(
            "the policy is not UTF-8 text; save it as UTF-8",
        ));
    }
    Ok(text)
}

/// Parses a policy in JSON.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, ConfigError> {
    json::parse(decode(bytes)?.as_bytes())
        .map_err(|error| ConfigError::new(format_args!("the policy is not valid JSON: {error}")))
}

/// A value, and where it is in the policy.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub value: &'a Value,
    pub place: String,
    /// Where it is in a TOML file.
    mark: Option<Mark<'a>>,
    /// What it is part of, such as a rule, and that thing's id.
    owner: Option<(&'static str, &'a str)>,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            place: String::new(),
            mark: None,
            owner: None,
        }
    }

    /// The top of a TOML file, whose errors show their line.
    pub fn marked(value: &'a Value, mark: Mark<'a>) -> Self {
        Self {
            mark: Some(mark),
            ..Self::root(value)
        }
    }

    /// Makes errors in this table name it, as in "in the rule `cap`".
    pub fn owned_by(&self, what: &'static str, id: &'a str) -> Self {
        Self {
            owner: Some((what, id)),
            ..self.clone()
        }
    }

    /// An error that names this place.
    pub fn refuse(&self, why: impl Display) -> ConfigError {
        self.refuse_at(self.mark, why)
    }

    /// [`refuse`](Self::refuse) for a mistake in these bytes of this text.
    pub fn refuse_part(&self, part: Option<Range<usize>>, why: impl Display) -> ConfigError {
        let (Some(mark), Some(part)) = (self.mark, part) else {
            return self.refuse(why);
        };
        let text = self.value.as_str().unwrap_or_default();
        self.refuse_at(Some(mark.part(text, part)), why)
    }

    fn refuse_at(&self, mark: Option<Mark<'_>>, why: impl Display) -> ConfigError {
        let message = match (self.owner, self.place.as_str()) {
            (Some((what, id)), _) => format!("in the {what} `{id}`, {why}"),
            (None, "") => format!("at the policy's top level, {why}"),
            (None, place) => format!("at `{place}`, {why}"),
        };
        match mark {
            Some(mark) => mark.error(message),
            None => ConfigError::new(message),
        }
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        Self {
            value,
            place: format!("{}{dot}{key}", self.place),
            mark: self.mark.map(|mark| mark.member(key)),
            owner: self.owner,
        }
    }

    /// An object's members, whatever their names.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        let is_root = self.place.is_empty();
        match self.value {
            Value::Object(object) => {
                let members = object.iter();
                Ok(members
                    .map(|(key, value)| (key.as_str(), self.child(key, value)))
                    .collect())
            }
            // PHP writes an empty object as `[]`.
            Value::Array(items) if items.is_empty() && !is_root => Ok(Vec::new()),
            _ if self.mark.is_some() => Err(self.refuse("expected a table")),
            _ => Err(self.refuse("expected an object in { }")),
        }
    }

    pub fn refuse_unknown_fields(&self, known: &[&str]) -> Result<(), ConfigError> {
        for (key, _) in self.entries()? {
            if !known.contains(&key) {
                let mark = self.mark.map(|mark| mark.key(key));
                return Err(self.refuse_at(mark, unknown("field", key, known)));
            }
        }
        Ok(())
    }

    /// A member that is there and not null.
    pub fn get(&self, key: &str) -> Option<Self> {
        match self.value.get(key) {
            None | Some(Value::Null) => None,
            Some(value) => Some(self.child(key, value)),
        }
    }

    pub fn require(&self, key: &str) -> Result<Self, ConfigError> {
        self.get(key)
            .ok_or_else(|| self.refuse(format_args!("`{key}` is missing")))
    }

    /// Reads a member if it is there.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.get(key).as_ref().map(read).transpose()
    }

    /// Reads each item of a list.
    pub fn items<T>(
        &self,
        mut read: impl FnMut(&Self) -> Result<T, ConfigError>,
    ) -> Result<Vec<T>, ConfigError> {
        let Value::Array(values) = self.value else {
            if self.value.is_object() && self.mark.is_some() {
                let place = &self.place;
                return Err(self.refuse(format_args!("expected a list; write [[{place}]]")));
            }
            return Err(self.refuse("expected a list in [ ]"));
        };
        let mut items = Vec::with_capacity(values.len());
        for (index, value) in values.iter().enumerate() {
            let item = Self {
                value,
                place: format!("{}[{index}]", self.place),
                mark: self.mark.map(|mark| mark.item(index)),
                owner: self.owner,
            };
            items.push(read(&item)?);
        }
        Ok(items)
    }

    /// The items of a member that is a list, or none if it is absent.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(&Self) -> Result<T, ConfigError>,
    ) -> Result<Vec<T>, ConfigError> {
        match self.get(key) {
            Some(list) => list.items(read),
            None => Ok(Vec::new()),
        }
    }

    pub fn text(&self) -> Result<&'a str, ConfigError> {
        self.value
            .as_str()
            .ok_or_else(|| self.refuse("expected text in quotes"))
    }

    /// Text that is compared with something, where a stray space would make it match nothing.
    pub fn name(&self) -> Result<String, ConfigError> {
        let name = self.text()?.trim();
        if name.is_empty() {
            Err(self.refuse("the text is empty"))
        } else {
            Ok(name.into())
        }
    }

    pub fn glob(&self) -> Result<Glob, ConfigError> {
        self.name().map(Glob::new)
    }

    pub fn number(&self) -> Result<f64, ConfigError> {
        json::number(self.value).ok_or_else(|| self.refuse("expected a number"))
    }

    pub fn number_up_to(&self, max: f64) -> Result<f64, ConfigError> {
        let number = self.number()?;
        if (0.0..=max).contains(&number) {
            Ok(number)
        } else {
            Err(self.refuse(format_args!("{number} is not from 0 to {max}")))
        }
    }

    /// A member that is true or false. An absent one is false.
    pub fn flag(&self, key: &str) -> Result<bool, ConfigError> {
        let Some(member) = self.get(key) else {
            return Ok(false);
        };
        let flag = member.value.as_bool();
        flag.ok_or_else(|| member.refuse("expected true or false"))
    }

    /// The option that the text names, in any letter case.
    pub fn one_of<T: Copy>(
        &self,
        what: &str,
        options: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<T, ConfigError> {
        let given = self.text()?.trim();
        for &option in options {
            if name(option).eq_ignore_ascii_case(given) {
                return Ok(option);
            }
        }
        let known: Vec<_> = options.iter().copied().map(name).collect();
        Err(self.refuse(unknown(what, given, &known)))
    }

    /// [`one_of`](Self::one_of) for options that are only words.
    pub fn word(&self, what: &str, options: &[&'static str]) -> Result<&'static str, ConfigError> {
        self.one_of(what, options, |option| option)
    }
}

pub(crate) fn unknown(what: &str, given: &str, known: &[&str]) -> String {
    let given: String = given.chars().take(MAX_QUOTED_CHARS).collect();
    match most_alike(&given, known) {
        Some(meant) => format!("the {what} `{given}` is unknown; did you mean `{meant}`?"),
        None => format!(
            "the {what} `{given}` is unknown; use one of {}",
            known.join(", ")
        ),
    }
}

pub(crate) fn most_alike<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase();
    let mut best = None;
    let mut best_likeness = MIN_LIKENESS;
    for &word in known {
        let likeness = strsim::jaro_winkler(&given, &word.to_lowercase());
        if likeness >= best_likeness {
            best = Some(word);
            best_likeness = likeness;
        }
    }
    best
}

//! Reads a policy's JSON so that every refusal names the word, its place and the likely fix.

use std::fmt::Display;

use safenode_sdk::ConfigError;
use safenode_sdk::json;
use serde_json::{Map, Value};

/// The largest policy that is read.
pub(crate) const LARGEST_POLICY: usize = 4 << 20;

/// Parses a policy as people save it: UTF-8 or, with a byte order mark, UTF-16.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, ConfigError> {
    if bytes.len() > LARGEST_POLICY {
        return Err(ConfigError::new("the policy is over 4 MiB"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(ConfigError::new(
            "the policy is not UTF-8 text; save it as UTF-8",
        ));
    }
    json::parse(text.as_bytes())
        .map_err(|error| ConfigError::new(format_args!("the policy is not valid JSON: {error}")))
}

/// A value, and where it is in the policy.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub value: &'a Value,
    pub place: String,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            place: String::new(),
        }
    }

    pub fn refuse(&self, why: impl Display) -> ConfigError {
        match self.place.as_str() {
            "" => ConfigError::new(format_args!("at the policy's top level, {why}")),
            place => ConfigError::new(format_args!("at `{place}`, {why}")),
        }
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        Self {
            value,
            place: format!("{}{dot}{key}", self.place),
        }
    }

    /// An object's members, whatever their names. PHP writes an empty object as `[]`.
    pub fn entries(&self) -> Result<impl Iterator<Item = (&'a str, Self)>, ConfigError> {
        let object: Option<&Map<_, _>> = self.value.as_object();
        if object.is_none()
            && (self.place.is_empty()
                || self.value.as_array().is_none_or(|items| !items.is_empty()))
        {
            return Err(self.refuse("expected an object in { }"));
        }
        Ok(object
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), self.child(key, value))))
    }

    /// Refuses any member that is not among `known`.
    pub fn only(&self, known: &[&str]) -> Result<&Self, ConfigError> {
        match self.entries()?.find(|(key, _)| !known.contains(key)) {
            Some((key, _)) => Err(self.refuse(unknown("field", key, known))),
            None => Ok(self),
        }
    }

    /// A member that is there and not null.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.value
            .get(key)
            .filter(|value| !value.is_null())
            .map(|value| self.child(key, value))
    }

    pub fn require(&self, key: &str) -> Result<Self, ConfigError> {
        self.get(key)
            .ok_or_else(|| self.refuse(format_args!("`{key}` is missing")))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn items<T>(
        &self,
        read: impl Fn(&Self) -> Result<T, ConfigError>,
    ) -> Result<Vec<T>, ConfigError> {
        let items = self
            .value
            .as_array()
            .ok_or_else(|| self.refuse("expected a list in [ ]"))?;
        items
            .iter()
            .enumerate()
            .map(|(index, value)| {
                read(&Self {
                    value,
                    place: format!("{}[{index}]", self.place),
                })
            })
            .collect()
    }

    /// The items of a member that is a list, or none if it is absent.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl Fn(&Self) -> Result<T, ConfigError>,
    ) -> Result<Vec<T>, ConfigError> {
        Ok(self
            .optional(key, |list| list.items(read))?
            .unwrap_or_default())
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

    pub fn number(&self) -> Result<f64, ConfigError> {
        json::number(self.value).ok_or_else(|| self.refuse("expected a number"))
    }

    pub fn number_up_to(&self, most: f64) -> Result<f64, ConfigError> {
        let number = self.number()?;
        if (0.0..=most).contains(&number) {
            Ok(number)
        } else {
            Err(self.refuse(format_args!("{number} is not from 0 to {most}")))
        }
    }

    pub fn flag(&self) -> Result<bool, ConfigError> {
        self.value
            .as_bool()
            .ok_or_else(|| self.refuse("expected true or false"))
    }

    /// The option that the text names, in any letter case.
    pub fn one_of<T: Copy>(
        &self,
        what: &str,
        options: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<T, ConfigError> {
        let given = self.text()?.trim();
        options
            .iter()
            .copied()
            .find(|option| name(*option).eq_ignore_ascii_case(given))
            .ok_or_else(|| {
                let known: Vec<_> = options.iter().map(|option| name(*option)).collect();
                self.refuse(unknown(what, given, &known))
            })
    }

    pub fn word(&self, what: &str, options: &[&'static str]) -> Result<&'static str, ConfigError> {
        self.one_of(what, options, |option| option)
    }
}

fn unknown(what: &str, given: &str, known: &[&str]) -> String {
    let given: String = given.chars().take(80).collect();
    let likeness = |option: &&&str| {
        (strsim::jaro_winkler(&given.to_lowercase(), &option.to_lowercase()) * 1000.0) as u32
    };
    match known
        .iter()
        .max_by_key(likeness)
        .filter(|best| likeness(best) > 800)
    {
        Some(best) => format!("the {what} `{given}` is unknown; did you mean `{best}`?"),
        None => format!(
            "the {what} `{given}` is unknown; use one of {}",
            known.join(", ")
        ),
    }
}

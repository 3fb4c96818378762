//! The safety check's result, from any of the four places that carry it.

use std::collections::BTreeMap;

use serde_json::Value;
use sfv::{BareItem, Dictionary, Item, ListEntry, Parser};

use crate::Error;
use crate::scrub;
use crate::transport::unreadable;

pub(super) const HEADER: &str = "x-decisionnode-safety";

/// What DecisionNode's safety check said about a request.
///
/// ```
/// use safenode_sdk::decisionnode::Safety;
///
/// let safety = Safety::from_header("harm=0.912;flagged, self_harm=0.004")?;
/// assert!(safety.category("harm").is_some_and(|harm| harm.flagged));
/// # Ok::<(), safenode_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Safety {
    /// It ran. The categories are by name, and more may be added: today `harm` and `self_harm`.
    Checked(BTreeMap<String, Category>),
    /// It did not run, for this reason if one was given: `no-model-question`, `does-not-fit` or
    /// `no-answer`.
    Unchecked(Option<String>),
    /// The reply says nothing about it.
    Absent,
}

/// One category's result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Category {
    /// From 0 to 1.
    pub probability: f64,
    /// It is above the key's flag threshold. The request was still answered.
    pub flagged: bool,
    /// It is why the request was refused.
    pub blocked: bool,
}

fn garbled(why: impl std::fmt::Display) -> Error {
    unreadable(format_args!("its safety result is garbled: {why}"))
}

fn probability(value: Option<f64>) -> Result<f64, Error> {
    value
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or_else(|| garbled("a category has no probability from 0 to 1"))
}

/// The items of a field that holds one name or a list of them.
fn names_in<'a>(safety: &'a Value, field: &str) -> &'a [Value] {
    match safety.get(field) {
        None | Some(Value::Null) => &[],
        Some(Value::Array(names)) => names,
        Some(name) => std::slice::from_ref(name),
    }
}

fn marked_category<'a>(
    categories: &'a mut BTreeMap<String, Category>,
    name: &Value,
    field: &str,
) -> Result<&'a mut Category, Error> {
    let category = name.as_str().and_then(|name| categories.get_mut(name));
    category.ok_or_else(|| {
        garbled(format!(
            "`{field}` names a category that has no probability"
        ))
    })
}

impl Safety {
    /// Reads the `x-decisionnode-safety` header.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResponse`] if the result is garbled. It never reads as checked.
    pub fn from_header(header: &str) -> Result<Self, Error> {
        let members: Dictionary = Parser::new(header).parse().map_err(garbled)?;
        if members.is_empty() {
            return Ok(Self::Absent);
        }
        // A dictionary keeps the last of two equal keys, which could hide a flag.
        if header.matches(',').count() >= members.len() && !header.contains('"') {
            return Err(garbled("a category is given twice"));
        }
        let mut categories = BTreeMap::new();
        for (name, member) in &members {
            let ListEntry::Item(Item { bare_item, params }) = member else {
                return Err(garbled("a category is a list"));
            };
            if name.as_str() == "unchecked" {
                let reason = params.get("reason").and_then(|reason| {
                    reason
                        .as_string()
                        .map(|text| text.as_str())
                        .or(reason.as_token().map(|token| token.as_str()))
                });
                let alone = members.len() == 1 && *bare_item == BareItem::Boolean(true);
                return if alone {
                    Ok(Self::Unchecked(reason.map(scrub)))
                } else {
                    Err(garbled("it is both checked and unchecked"))
                };
            }
            let number = bare_item
                .as_decimal()
                .map(f64::from)
                .or_else(|| Some(i64::from(bare_item.as_integer()?) as f64));
            let marked = |mark: &str| {
                params
                    .get(mark)
                    .is_some_and(|value| *value != BareItem::Boolean(false))
            };
            let category = Category {
                probability: probability(number)?,
                flagged: marked("flagged"),
                blocked: marked("blocked"),
            };
            categories.insert(name.as_str().to_owned(), category);
        }
        Ok(Self::Checked(categories))
    }

    /// Reads the `safety` object of a reply's body or of a streamed frame's reply.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResponse`] if the result is garbled. It never reads as checked.
    pub fn from_body(body: &Value) -> Result<Self, Error> {
        let Some(safety) = body.get("safety").filter(|safety| !safety.is_null()) else {
            return Ok(Self::Absent);
        };
        match safety.get("checked") {
            Some(Value::Bool(true)) => {}
            Some(Value::Bool(false)) => {
                return Ok(Self::Unchecked(
                    safety.get("reason").and_then(Value::as_str).map(scrub),
                ));
            }
            _ => return Err(garbled("`checked` is not true or false")),
        }
        let mut categories = BTreeMap::new();
        for (name, value) in safety.as_object().into_iter().flatten() {
            if value.is_number() {
                let category = Category {
                    probability: probability(value.as_f64())?,
                    flagged: false,
                    blocked: false,
                };
                categories.insert(scrub(name), category);
            }
        }
        for name in names_in(safety, "flagged") {
            marked_category(&mut categories, name, "flagged")?.flagged = true;
        }
        for name in names_in(safety, "blocked") {
            marked_category(&mut categories, name, "blocked")?.blocked = true;
        }
        if categories.is_empty() {
            return Err(garbled("it has no category"));
        }
        Ok(Self::Checked(categories))
    }

    /// Reads one line of a batch's results, which has the header's text among its `headers`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResponse`] if the result is garbled. It never reads as checked.
    pub fn from_batch_line(line: &Value) -> Result<Self, Error> {
        let mut headers = line
            .get("headers")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        match headers.find(|(name, value)| name.eq_ignore_ascii_case(HEADER) && !value.is_null()) {
            Some((_, header)) => Self::from_header(
                header
                    .as_str()
                    .ok_or_else(|| garbled("the header is not text"))?,
            ),
            None => line.get("body").map_or(Ok(Self::Absent), Self::from_body),
        }
    }

    /// One category's result, if the check ran and has it.
    pub fn category(&self, name: &str) -> Option<Category> {
        self.categories()
            .find(|(found, _)| *found == name)
            .map(|(_, category)| category)
    }

    /// Every category, if the check ran.
    pub fn categories(&self) -> impl Iterator<Item = (&str, Category)> {
        let checked = if let Self::Checked(categories) = self {
            Some(categories)
        } else {
            None
        };
        checked
            .into_iter()
            .flatten()
            .map(|(name, category)| (name.as_str(), *category))
    }

    /// Flags the categories above the user's own thresholds. It never clears a flag.
    pub(super) fn tighten(&mut self, thresholds: &[(String, f64)]) {
        let Self::Checked(categories) = self else {
            return;
        };
        for (name, threshold) in thresholds {
            if let Some(category) = categories.get_mut(name) {
                category.flagged |= category.probability > *threshold;
            }
        }
    }

    /// Adds what the body says to what the header did. The body has finer figures, and neither can
    /// clear a mark.
    pub(super) fn merge(self, body: Self) -> Result<Self, Error> {
        match (self, body) {
            (only, Self::Absent)
            | (Self::Absent, only)
            | (only @ Self::Unchecked(_), Self::Unchecked(_)) => Ok(only),
            (Self::Checked(mut all), Self::Checked(finer)) => {
                for (name, new) in finer {
                    let old = all.entry(name).or_insert(new);
                    *old = Category {
                        flagged: old.flagged || new.flagged,
                        blocked: old.blocked || new.blocked,
                        ..new
                    };
                }
                Ok(Self::Checked(all))
            }
            _ => Err(garbled(
                "the header and the body disagree on whether it ran",
            )),
        }
    }
}

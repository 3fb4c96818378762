//! The typed questions of `decide`, and their answers.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value, json};

/// Something for DecisionNode to decide about a state. Its texts are sent as written, without
/// redaction.
///
/// ```
/// use safenode_sdk::decisionnode::Question;
///
/// let team = Question::choice("Who should answer?", [("billing", "Money."), ("other", "")]);
/// let anger = Question::score("How angry is the customer?", ["calm", "cross", "furious"]);
/// ```
#[derive(Clone, PartialEq)]
pub struct Question(pub(super) Value);

impl Question {
    /// How true a statement is, from 0 to 1.
    pub fn truth(instructions: impl Into<String>) -> Self {
        Self(json!({ "type": "truth", "instructions": instructions.into() }))
    }

    /// One of several options, each a name and a description. An empty description is left out.
    pub fn choice<'a>(
        instructions: impl Into<String>,
        options: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut criteria = Map::new();
        for (name, description) in options {
            let description = match description {
                "" => Value::Null,
                text => text.into(),
            };
            criteria.insert(name.to_owned(), description);
        }
        Self(json!({ "type": "choice", "instructions": instructions.into(), "criteria": criteria }))
    }

    /// A place on a scale of 1 to 10 levels, lowest first.
    pub fn score<'a>(
        instructions: impl Into<String>,
        levels: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self(json!({
            "type": "score",
            "instructions": instructions.into(),
            "criteria": Vec::from_iter(levels),
        }))
    }

    /// A number in `range`, in steps of `step`.
    pub fn number(
        instructions: impl Into<String>,
        range: std::ops::RangeInclusive<f64>,
        step: f64,
    ) -> Self {
        Self(json!({
            "type": "number",
            "instructions": instructions.into(),
            "min": range.start(),
            "max": range.end(),
            "step": step,
        }))
    }
}

impl fmt::Debug for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Question")
            .field("type", &self.0.get("type"))
            .finish_non_exhaustive()
    }
}

/// The answer to one [`Question`]. Confidences and probabilities are from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields have the service's own names")]
pub enum Answer {
    /// How true the statement is.
    Truth(f64),
    /// The option chosen, with each option's probability.
    Choice {
        choice: String,
        confidence: f64,
        probabilities: BTreeMap<String, f64>,
    },
    /// A fractional index into the levels.
    Score {
        score: f64,
        confidence: f64,
        probabilities: BTreeMap<String, f64>,
    },
    /// The likeliest number, and the mean over all of them.
    Number {
        number: f64,
        expected: f64,
        confidence: f64,
        probabilities: BTreeMap<String, f64>,
    },
    /// An answer of a type or shape that this release does not know, as it came.
    Unknown(Value),
}

impl Answer {
    pub(super) fn read(raw: &Value) -> Self {
        Self::read_known(raw).unwrap_or_else(|| Self::Unknown(raw.clone()))
    }

    fn read_known(raw: &Value) -> Option<Self> {
        let number = |field| raw.get(field)?.as_f64();
        let answer = match raw.get("type")?.as_str()? {
            kind @ ("truth" | "noul") => Self::Truth(number(kind)?),
            "choice" => Self::Choice {
                choice: raw.get("choice")?.as_str()?.into(),
                confidence: number("confidence")?,
                probabilities: probabilities(raw),
            },
            "score" => Self::Score {
                score: number("score")?,
                confidence: number("confidence")?,
                probabilities: probabilities(raw),
            },
            "number" => Self::Number {
                number: number("number")?,
                expected: number("expected")?,
                confidence: number("confidence")?,
                probabilities: probabilities(raw),
            },
            _ => return None,
        };
        Some(answer)
    }
}

/// An answer's probabilities, by name, or by index if they come as a list.
fn probabilities(answer: &Value) -> BTreeMap<String, f64> {
    match answer.get("probabilities") {
        Some(Value::Object(by_name)) => by_name
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), value.as_f64()?)))
            .collect(),
        Some(Value::Array(by_index)) => by_index
            .iter()
            .enumerate()
            .filter_map(|(index, value)| Some((index.to_string(), value.as_f64()?)))
            .collect(),
        _ => BTreeMap::new(),
    }
}

//! What a `[[limit]]` counts.

use safenode_sdk::store::{Amount, Charge, Period, Window};
use safenode_sdk::{ConfigError, Decision};
use serde_json::Value;

use super::load::{expression, length_of_time};
use crate::condition::{Expression, Fault, Scope};
use crate::node::Node;

pub(super) const FIELDS: &[&str] = &[
    "id", "tools", "when", "sum", "max", "per", "window", "timezone", "then", "message",
];

#[derive(Debug)]
pub(super) struct Counter {
    /// Each call counts 1 if there is none.
    pub sum: Option<Expression>,
    /// There is one count for everyone if there is none.
    pub per: Option<Expression>,
    max: Amount,
    window: Option<Window>,
    when_over: Decision,
    message: Option<String>,
}

impl Counter {
    pub fn load(table: &Node<'_>) -> Result<Self, ConfigError> {
        let when_over = table.optional("then", |node| {
            node.one_of(
                "decision",
                &[Decision::Deny, Decision::Review],
                Decision::name,
            )
        })?;
        Ok(Self {
            sum: table.optional("sum", expression)?,
            per: table.optional("per", expression)?,
            max: amount(&table.require("max")?)?,
            window: window(table)?,
            when_over: when_over.unwrap_or(Decision::Deny),
            message: table.optional("message", Node::name)?,
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.sum.iter().chain(&self.per)
    }

    /// What the call takes from the limit with this id.
    pub fn charge<'a>(&'a self, id: String, scope: &mut Scope<'a>) -> Result<Charge, Fault<'a>> {
        let amount = match &self.sum {
            Some(sum) => sum.amount(scope)?,
            None => Amount::ONE,
        };
        let mut charge = Charge::new(id, amount).at_most(self.max);
        if let Some(per) = &self.per {
            let key = per.key(scope)?;
            // A run's own count goes when the run ends.
            charge = if per.is_run() {
                charge.per_run()
            } else {
                charge.per(key)
            };
        }
        if let Some(window) = &self.window {
            charge = charge.within(window.clone());
        }
        if let Some(message) = &self.message {
            charge = charge.message(message.clone());
        }
        if self.when_over == Decision::Review {
            charge = charge.or_review();
        }
        Ok(charge)
    }
}

fn amount(node: &Node<'_>) -> Result<Amount, ConfigError> {
    let amount = match node.value {
        Value::String(digits) => digits.trim().parse(),
        other => other.to_string().parse(),
    };
    amount.map_err(|error| node.refuse(error))
}

fn window(table: &Node<'_>) -> Result<Option<Window>, ConfigError> {
    let node = table.get("window");
    let text = node
        .as_ref()
        .map(Node::name)
        .transpose()?
        .unwrap_or_default();
    let period = match text.to_ascii_lowercase().as_str() {
        "day" => Some(Period::Day),
        "week" => Some(Period::Week),
        "month" => Some(Period::Month),
        _ => None,
    };
    match (period, table.get("timezone")) {
        (Some(period), None) => Window::calendar(period, "UTC").map(Some),
        (Some(period), Some(zone)) => {
            let window = Window::calendar(period, &zone.name()?);
            window.map(Some).map_err(|error| zone.refuse(error))
        }
        (None, Some(zone)) => Err(zone.refuse("`timezone` needs a window of day, week or month")),
        (None, None) => node.map(|node| sliding_window(&node, &text)).transpose(),
    }
}

fn sliding_window(node: &Node<'_>, text: &str) -> Result<Window, ConfigError> {
    match length_of_time(text) {
        Some(length) => Ok(Window::sliding(length)),
        None => {
            Err(node.refuse("write a length such as 90s, 24h or 7d, or one of day, week and month"))
        }
    }
}

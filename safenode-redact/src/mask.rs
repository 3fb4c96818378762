//! Masks a call for the person who must approve it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::context::Origin;
use crate::depth::{TooDeep, descend};
use crate::doubt::{self, NESTED};
use crate::kind::Kind;
use crate::placeholder;
use crate::redactor::Redactor;
use crate::rewrite::make_unique;
use crate::scan::{scan, scan_number};
use crate::scope::Scope;

/// Masks the parts of one call for a person who must judge it. Personal data stays, since they must
/// see who gets what.
///
/// An agent can shape a command like a credential, and nothing tells the two apart. So a mask that
/// covers more than one plain word says what sort of thing it hides, and every mask is counted.
///
/// ```
/// use safenode_redact::{Masker, Redactor};
/// use serde_json::json;
///
/// let mut masker = Masker::new(&Redactor::new());
/// let shown = masker.value(&json!({ "token": "x;reboot" }))?;
///
/// assert_eq!(shown["token"], "[REDACTED:password hiding command separators]");
/// assert_eq!(masker.masks().doubtful, 1);
/// # Ok::<(), safenode_redact::TooDeep>(())
/// ```
#[derive(Debug)]
pub struct Masker {
    redactor: Redactor,
    masks: Masks,
}

/// What a [`Masker`] hid. Show its [`notes`](Self::notes) beside the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Masks {
    /// How many values are masked.
    pub count: usize,
    /// How many of those could be code or other arguments, and not only a secret.
    pub doubtful: usize,
    /// How often the call's own text looks like a mask.
    pub imitations: usize,
}

impl Masks {
    /// Sentences for the approver. There are none if nothing is masked or looks masked.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        match self.count {
            0 => {}
            1 => notes.push("1 value is masked.".into()),
            count => notes.push(format!("{count} values are masked.")),
        }
        if self.doubtful > 0 {
            notes.push(format!(
                "Warning: {} of the masks may hide commands or other arguments, which you would \
                 approve unseen. Reject the call unless you expect such a secret there.",
                self.doubtful
            ));
        }
        if self.imitations > 0 {
            notes.push(format!(
                "Warning: {} of the [REDACTED] marks came from the agent. Such text hides \
                 nothing, and the tool gets it as it is written.",
                self.imitations
            ));
        }
        notes
    }
}

impl Masker {
    /// Masks what `redactor` finds, but for names, mail addresses, phone numbers, IBANs and SSNs.
    pub fn new(redactor: &Redactor) -> Self {
        let mut builder = redactor.to_builder();
        for kind in [
            Kind::Email,
            Kind::Phone,
            Kind::Iban,
            Kind::UsSsn,
            Kind::NAME,
        ] {
            builder = builder.disable(kind);
        }
        Self {
            redactor: builder.build(),
            masks: Masks::default(),
        }
    }

    /// What it has hidden so far.
    pub fn masks(&self) -> Masks {
        self.masks
    }

    /// A masked copy of a call's arguments.
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep.
    pub fn value(&mut self, value: &Value) -> Result<Value, TooDeep> {
        self.walk(value, Scope::Plain, false, 0)
    }

    /// A masked copy of a call's context, which is read as [`Redactor::write_context`] reads it.
    ///
    /// # Errors
    ///
    /// If the context is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep.
    pub fn context<'a>(
        &mut self,
        context: &Map<String, Value>,
        origin_of: impl Fn(&str) -> Option<Origin<'a>>,
    ) -> Result<Value, TooDeep> {
        let redactor = self.redactor.clone();
        let scope_of = |key: &str| redactor.scope_in_context(context, key, origin_of(key));
        self.object(context, Scope::Plain, scope_of, 0)
    }

    /// A masked copy of an id, which is read as [`Redactor::redact_id`] reads it.
    pub fn id(&mut self, id: &str, origin: Option<Origin<'_>>) -> String {
        self.text(id, self.redactor.scope_of_id(origin), false)
    }

    /// `is_nested` says that only the list or object around the value makes it a secret.
    fn walk(
        &mut self,
        value: &Value,
        scope: Scope,
        is_nested: bool,
        depth: usize,
    ) -> Result<Value, TooDeep> {
        Ok(match value {
            Value::String(text) => self.text(text, scope, is_nested).into(),
            _ if scope == Scope::Stripped => {
                let has_parts = value.is_object() || value.is_array();
                self.mask(Kind::Stripped, Vec::new(), has_parts).into()
            }
            Value::Object(object) => {
                let redactor = self.redactor.clone();
                let scope_of = |key: &str| scope.of_member(redactor.config(), key, object);
                self.object(object, scope, scope_of, depth)?
            }
            Value::Array(items) => {
                let depth = descend(depth)?;
                let mut masked = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let item_scope = scope.of_item(items, index);
                    masked.push(self.walk(item, item_scope, scope.hides_value(), depth)?);
                }
                masked.into()
            }
            Value::Number(number) => match scan_number(self.redactor.config(), number, scope) {
                Some(kind) => self.mask(kind, Vec::new(), is_nested).into(),
                None => value.clone(),
            },
            Value::Bool(_) | Value::Null => value.clone(),
        })
    }

    fn object(
        &mut self,
        object: &Map<String, Value>,
        scope: Scope,
        scope_of: impl Fn(&str) -> Scope,
        depth: usize,
    ) -> Result<Value, TooDeep> {
        let depth = descend(depth)?;
        let mut masked = Map::new();
        let mut new_keys = HashSet::new();
        for (index, (key, member)) in object.iter().enumerate() {
            let mut shown_key = self.text(key, scope.of_keys(), false);
            if shown_key != *key {
                make_unique(&mut shown_key, index, object, &mut new_keys);
            }
            let by_own_name = Scope::Plain.of_member(self.redactor.config(), key, object);
            let is_nested = scope.hides_value() && !by_own_name.hides_value();
            let member = self.walk(member, scope_of(key), is_nested, depth)?;
            masked.insert(shown_key, member);
        }
        Ok(masked.into())
    }

    fn text(&mut self, text: &str, scope: Scope, is_nested: bool) -> String {
        if scope == Scope::Stripped {
            return self.mask(Kind::Stripped, doubt::about(text, ""), false);
        }
        let mut spans = Vec::new();
        let mut collect = |span| spans.push(span);
        scan(self.redactor.config(), text, scope, &mut collect);

        let mut shown = String::new();
        let mut clean_start = 0;
        for span in spans {
            let clean = text.get(clean_start..span.range.start).unwrap_or_default();
            self.copy(clean, &mut shown);
            clean_start = span.range.end;
            let hidden = text.get(span.range).unwrap_or_default();
            let doubts = doubt::about(hidden, text.get(clean_start..).unwrap_or_default());
            shown.push_str(&self.mask(span.kind, doubts, is_nested));
        }
        self.copy(text.get(clean_start..).unwrap_or_default(), &mut shown);
        shown
    }

    fn copy(&mut self, clean: &str, shown: &mut String) {
        self.masks.imitations += clean.to_ascii_uppercase().matches("[REDACTED").count();
        shown.push_str(clean);
    }

    fn mask(&mut self, kind: Kind, mut doubts: Vec<&str>, is_nested: bool) -> String {
        self.masks.count += 1;
        if is_nested {
            doubts.push(NESTED);
        }
        let [opening, name, closing] = placeholder::parts(kind);
        if doubts.is_empty() {
            return format!("{opening}{name}{closing}");
        }
        self.masks.doubtful += 1;
        format!("{opening}{name} hiding {}{closing}", doubts.join(", "))
    }
}

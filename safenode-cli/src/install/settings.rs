//! Edits a host's settings, and keeps every other byte of them.

use std::fmt;

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::command::{HookCommand, is_installed, runs_hook};
use super::layout::{self, Entry};
use crate::hook::Host;

pub struct Settings {
    host: Host,
    root: CstRootNode,
}

impl Settings {
    /// Refuses what the host could not read, since it would then run with no hook.
    pub fn parse(host: Host, text: &str) -> Result<Self> {
        let options = ParseOptions {
            allow_comments: layout::allows_comments(host),
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(text, &options)
            .with_context(|| format!("it is not JSON that {} reads", host.name()))?;
        let settings = Self { host, root };
        if let Some(top) = settings.root.object_value() {
            refuse_repeated_key(&top, "hooks")?;
        }
        Ok(settings)
    }

    /// Adds the hook, in place of what an earlier `install` added.
    pub fn add_hook(&self, command: &HookCommand) -> Result<()> {
        let top = self.root.object_value_or_create();
        let top = top.context("it is not a JSON object")?;
        if layout::needs_version(self.host) && top.get("version").is_none() {
            top.insert(0, "version", CstInputValue::Number("1".into()));
        }
        let hooks = top.object_value_or_create("hooks");
        let hooks = hooks.context("its `hooks` is not an object")?;
        for Entry { event, value } in layout::entries(self.host, command) {
            refuse_repeated_key(&hooks, event)?;
            let list = hooks.array_value_or_create(event);
            let list = list.with_context(|| format!("its `{event}` is not a list"))?;
            let is_wanted = |item: &CstNode| item.to_serde_value().as_ref() == Some(&value);
            let is_current = list.elements().iter().any(is_wanted);
            if !is_current || self.installed_in(&list).len() > 1 {
                self.remove_from(&list);
                list.append(as_input(&value));
            }
        }
        Ok(())
    }

    /// Takes out what `install` added.
    pub fn remove_hook(&self) {
        for list in self.lists() {
            if self.remove_from(&list)
                && list.elements().is_empty()
                && let Some(event) = list.parent()
            {
                event.remove();
            }
        }
    }

    /// What in these settings may keep the hook from working as it should.
    pub fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        let value = self.root.to_serde_value().unwrap_or_default();
        if value.get("disableAllHooks") == Some(&Value::Bool(true))
            || value.pointer("/hooksConfig/enabled") == Some(&Value::Bool(false))
        {
            warnings.push("these settings switch all hooks off, so nothing is guarded yet");
        }
        let mut all = self.lists().into_iter().flat_map(|list| handlers(&list));
        if all.any(|handler| runs_hook(&line_of(&handler), "") && !self.is_installed(&handler)) {
            warnings
                .push("another `safenode hook` is in these settings, so limits count a call twice");
        }
        warnings
    }

    /// Each event's list of hooks.
    fn lists(&self) -> Vec<CstArray> {
        let top = self.root.object_value();
        let hooks = top.and_then(|top| top.object_value("hooks"));
        let events = hooks.map(|hooks| hooks.properties()).unwrap_or_default();
        events
            .iter()
            .filter_map(|event| event.value()?.as_array())
            .collect()
    }

    fn is_installed(&self, handler: &CstObject) -> bool {
        is_installed(&line_of(handler), self.host)
    }

    fn installed_in(&self, list: &CstArray) -> Vec<CstObject> {
        let mut found = handlers(list);
        found.retain(|handler| self.is_installed(handler));
        found
    }

    /// Says whether there was anything to remove. A group goes with its last handler.
    fn remove_from(&self, list: &CstArray) -> bool {
        let installed = self.installed_in(list);
        for handler in &installed {
            let siblings = handler.parent().and_then(|parent| parent.as_array());
            let is_alone = siblings.is_some_and(|siblings| siblings.elements().len() == 1);
            let group = handler.ancestors().find_map(|node| node.as_object());
            match group.filter(|group| is_alone && group.array_value("hooks").is_some()) {
                Some(group) => group.remove(),
                None => handler.clone().remove(),
            }
        }
        !installed.is_empty()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(f)
    }
}

/// The handlers in an event's list, whether or not they are in groups.
fn handlers(list: &CstArray) -> Vec<CstObject> {
    let mut found = Vec::new();
    for item in list.elements().iter().filter_map(CstNode::as_object) {
        match item.array_value("hooks") {
            Some(group) => found.extend(group.elements().iter().filter_map(CstNode::as_object)),
            None => found.push(item),
        }
    }
    found
}

fn line_of(handler: &CstObject) -> String {
    let command = handler.get("command").and_then(|field| field.value());
    let line = command.and_then(|value| value.as_string_lit()?.decoded_value().ok());
    line.unwrap_or_default()
}

/// A host reads only one of the two, which may not be the one with the hook.
fn refuse_repeated_key(object: &CstObject, key: &str) -> Result<()> {
    let mut fields = object.properties();
    fields.retain(|field| field.decoded_name().as_deref() == Some(key));
    if fields.len() > 1 {
        bail!("it has `{key}` twice; merge the two");
    }
    Ok(())
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(object) => {
            let members = object
                .iter()
                .map(|(key, member)| (key.clone(), as_input(member)));
            CstInputValue::Object(members.collect())
        }
    }
}

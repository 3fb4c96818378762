//! What expressions can see of one action, and how much work they may still do on it.

use std::borrow::Cow;

use jiff::Timestamp;
use safenode_sdk::store::History;
use safenode_sdk::{Action, Glob, json};
use serde_json::Value as Json;

use super::fault::Problem;
use super::number::{self, OUT_OF_RANGE};
use super::syntax::Variable;
use super::value::{List, Map, Text, Value};
use crate::report::{Report, Visibility};

/// How many steps all of a policy's expressions may take for one action.
const MAX_STEPS: usize = 2_000_000;
/// How many bytes of text count as one step, when they are only searched, compared or copied.
const BYTES_PER_STEP: usize = 64;

/// One action, as expressions see it. Every value of the action passes through here.
pub(crate) struct Scope<'a> {
    action: &'a Action,
    report: &'a Report,
    /// Read from the clock when it is first needed, so that all rules see one moment.
    now: Option<Timestamp>,
    steps_left: usize,
    /// The current item of each loop that is under way, from the outermost.
    pub(super) items: Vec<Value<'a>>,
}

impl<'a> Scope<'a> {
    /// `now` stands in for the clock, in a policy's own tests.
    pub fn new(action: &'a Action, report: &'a Report, now: Option<Timestamp>) -> Self {
        Self {
            action,
            report,
            now,
            steps_left: MAX_STEPS,
            items: Vec::new(),
        }
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Problem> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        if self.steps_left == 0 {
            return Err(Problem::TooMuchWork);
        }
        Ok(())
    }

    pub(super) fn spend_on_bytes(&mut self, len: usize) -> Result<(), Problem> {
        self.spend(len / BYTES_PER_STEP)
    }

    pub(super) fn variable(&mut self, variable: Variable) -> Result<Value<'a>, Problem> {
        match variable {
            Variable::Args if self.report.is_hashed() => Err(Problem::Hidden),
            Variable::Args => self.read(self.action.get_payload()),
            Variable::Context => Ok(Value::Map(Map::Json(self.action.get_context()))),
            Variable::Tool => self.read_text(self.action.get_tool().name()),
            Variable::Server => self.read_text(self.action.get_tool().server().unwrap_or_default()),
            Variable::Run => self.run(),
            Variable::Labels => {
                let labels = self.history()?.labels();
                Ok(Value::made_list(
                    labels.map(|label| Value::Text(Text::Borrowed(label))),
                ))
            }
            Variable::Now => Ok(Value::Time(*self.now.get_or_insert_with(Timestamp::now))),
        }
    }

    fn run(&mut self) -> Result<Value<'a>, Problem> {
        match self.action.get_run() {
            Some(Cow::Borrowed(run)) => self.read_text(run),
            Some(Cow::Owned(number)) => Ok(Value::made_text(number)),
            None => Ok(Value::Null),
        }
    }

    fn history(&mut self) -> Result<&'a History, Problem> {
        // Runs whose ids were hidden would all share one history.
        self.run()?;
        let history = self.action.history();
        history.map_err(|_| Problem::Is("known only to a gate that has a store"))
    }

    pub(super) fn has_succeeded(&mut self, tool: &Glob) -> Result<bool, Problem> {
        let history = self.history()?;
        self.spend(history.successes().len())?;
        let has_succeeded = history.succeeded_before(tool, self.action.get_turn());
        if !has_succeeded && !history.has_every_success() {
            return Err(Problem::Is(
                "not known here, where no tool's result is seen",
            ));
        }
        Ok(has_succeeded)
    }

    /// Where relative paths start, if the action says.
    pub(super) fn working_folder(&mut self) -> Result<Option<Text<'a>>, Problem> {
        match self.member(&Map::Json(self.action.get_context()), "cwd")? {
            Some(Value::Text(folder)) => Ok(Some(folder)),
            _ => Ok(None),
        }
    }

    pub(super) fn item(&mut self, list: &List<'a>, index: usize) -> Result<Value<'a>, Problem> {
        self.spend(1)?;
        match list {
            List::Json(items) => self.read(items.get(index).ok_or(Problem::Missing)?),
            List::Constants(items) => {
                let item = items.get(index).and_then(Value::constant);
                item.ok_or(Problem::Missing)
            }
            List::Made(items) => items.get(index).cloned().ok_or(Problem::Missing),
        }
    }

    pub(super) fn member(
        &mut self,
        map: &Map<'a>,
        name: &str,
    ) -> Result<Option<Value<'a>>, Problem> {
        match map {
            Map::Json(object) => match self.json_member(object, name)? {
                Some(member) => self.read(member).map(Some),
                None => Ok(None),
            },
            Map::Made(_) => self.entry(map, &Value::made_text(name)),
        }
    }

    /// [`member`](Self::member) without reading the value.
    pub(super) fn has_member(&mut self, map: &Map<'a>, name: &str) -> Result<bool, Problem> {
        match map {
            Map::Json(object) => Ok(self.json_member(object, name)?.is_some()),
            Map::Made(_) => Ok(self.member(map, name)?.is_some()),
        }
    }

    /// The value under a key of any type.
    pub(super) fn entry(
        &mut self,
        map: &Map<'a>,
        key: &Value<'a>,
    ) -> Result<Option<Value<'a>>, Problem> {
        match (map, key) {
            (Map::Json(_), Value::Text(name)) => self.member(map, name),
            (Map::Json(_), other) => Err(other.is_not("text")),
            (Map::Made(entries), _) => {
                let keys = entries.iter().map(|(key, _)| key.clone());
                let position = self.position(key, &List::Made(keys.collect()))?;
                let entry = position.and_then(|index| entries.get(index));
                Ok(entry.map(|(_, value)| value.clone()))
            }
        }
    }

    pub(super) fn keys(&mut self, map: &Map<'a>) -> Result<List<'a>, Problem> {
        self.spend(map.len())?;
        let keys = match map {
            Map::Json(object) => {
                self.refuse_hidden_keys(object)?;
                let keys = object.keys();
                keys.map(|key| Value::Text(Text::Borrowed(key))).collect()
            }
            Map::Made(entries) => entries.iter().map(|(key, _)| key.clone()).collect(),
        };
        Ok(List::Made(keys))
    }

    fn json_member(
        &mut self,
        object: &'a serde_json::Map<String, Json>,
        name: &str,
    ) -> Result<Option<&'a Json>, Problem> {
        let may_hide_keys = self.report.visibility != Visibility::Clear;
        let mut found = None;
        for (key, member) in object {
            self.spend(1 + (key.len() + name.len()) / BYTES_PER_STEP)?;
            if key == name {
                found = Some(member);
            } else if json::is_other_spelling(key, name) {
                return Err(Problem::OtherSpelling);
            } else if may_hide_keys && self.report.may_have_been(key, name) {
                return Err(Problem::Hidden);
            }
        }
        if found.is_none() && self.may_hide_fields(object) {
            return Err(Problem::Is("asked of arguments that are not an object"));
        }
        Ok(found)
    }

    /// Whether these are arguments that came as a list or as JSON text, which an action keeps under
    /// `value`. The tool may well find the field in there.
    fn may_hide_fields(&self, object: &serde_json::Map<String, Json>) -> bool {
        let arguments = self.action.get_payload().as_object();
        if object.len() != 1 || !arguments.is_some_and(|arguments| std::ptr::eq(arguments, object))
        {
            return false;
        }
        match object.get("value") {
            Some(Json::String(text)) => text.trim_start().starts_with(['{', '[']),
            other => other.is_some_and(Json::is_array),
        }
    }

    fn refuse_hidden_keys(
        &mut self,
        object: &serde_json::Map<String, Json>,
    ) -> Result<(), Problem> {
        if self.report.visibility == Visibility::Clear {
            return Ok(());
        }
        for key in object.keys() {
            self.spend(1)?;
            self.refuse_hidden(key)?;
        }
        Ok(())
    }

    fn read(&mut self, json: &'a Json) -> Result<Value<'a>, Problem> {
        Ok(match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => Value::Number(number::from_json(number).ok_or(OUT_OF_RANGE)?),
            Json::String(text) => self.read_text(text)?,
            Json::Array(items) => Value::List(List::Json(items)),
            Json::Object(object) => Value::Map(Map::Json(object)),
        })
    }

    fn read_text(&mut self, text: &'a str) -> Result<Value<'a>, Problem> {
        self.refuse_hidden(text)?;
        Ok(Value::Text(Text::Borrowed(text)))
    }

    fn refuse_hidden(&mut self, text: &str) -> Result<(), Problem> {
        if self.report.visibility != Visibility::Clear {
            self.spend_on_bytes(text.len())?;
            if self.report.hides(text) {
                return Err(Problem::Hidden);
            }
        }
        Ok(())
    }
}

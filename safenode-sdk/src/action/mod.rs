//! What an agent is about to do.

mod binding;
mod caller;
mod context;
mod decode;
mod facts;
mod hidden;
mod tool;
mod trace;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::Serialize;
use serde_json::{Map, Value};

use self::binding::Binding;
pub use self::caller::Caller;
pub(crate) use self::context::is_cost_key;
pub use self::tool::Tool;
use self::trace::TraceParent;
use crate::gate::StepApproval;
use crate::redact::{MAX_DEPTH, Redactor, Rule, TooDeep};
use crate::store::History;
use crate::{Detail, Error, json, scrub};

const LONGEST_NAME: usize = 255;
const LONGEST_NAME_BYTES: usize = LONGEST_NAME * char::MAX_LEN_UTF8;

static EMPTY_PAYLOAD: LazyLock<Arc<Value>> = LazyLock::new(|| Arc::new(Value::Object(Map::new())));

/// What an agent is about to do: a name, the details, who does it, and the context that rules read.
///
/// Building never fails. A mistake, such as a cost that is NaN, is kept and blocks the action when
/// it is checked.
///
/// It serialises, **unredacted**, in the form that [`from_json`](Self::from_json) reads.
///
/// ```
/// use safenode_sdk::Action;
/// use serde_json::json;
///
/// let action = Action::new("send_email")
///     .payload(json!({ "to": "ana@example.org" }))
///     .session_id("run-42")
///     .vendor("sendgrid")
///     .cost_estimate(0.01);
///
/// assert_eq!(action.get_run().as_deref(), Some("run-42"));
/// assert_eq!(action.get_context()["vendor_id"], "sendgrid");
/// ```
#[derive(Clone)]
#[must_use = "an action does nothing until a gate checks it"]
pub struct Action {
    name: String,
    /// The tool's name, then any other spelling of it.
    tool_names: Vec<String>,
    /// Names that the tool may have, which only restrict.
    possible_names: Vec<String>,
    payload: Arc<Value>,
    context: Map<String, Value>,
    /// The context keys that were copied from the payload, each with its JSON pointer there.
    copied: Vec<(String, String)>,
    agent_id: Option<String>,
    call_id: Option<String>,
    run: Option<Arc<str>>,
    turn: Option<u64>,
    binding: Option<Box<Binding>>,
    trace_parent: Option<TraceParent>,
    /// The approval of the call that this action is a step of.
    pub(crate) step_approval: Option<Arc<StepApproval>>,
    /// Put here by the gate, for a policy that reads it.
    pub(crate) history: Option<Arc<History>>,
    /// The gate's own, for a service's client that was given none.
    pub(crate) redactor: Redactor,
    /// Finds the values that were restored in the payload.
    hidden: Vec<Rule>,
    fault: Option<Box<Error>>,
}

impl Action {
    /// An action of this type, such as `send_email`, with an empty payload and context.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            tool_names: Vec::new(),
            possible_names: Vec::new(),
            payload: Arc::clone(&EMPTY_PAYLOAD),
            context: Map::new(),
            copied: Vec::new(),
            agent_id: None,
            call_id: None,
            run: None,
            turn: None,
            binding: None,
            trace_parent: None,
            step_approval: None,
            history: None,
            redactor: Redactor::new(),
            hidden: Vec::new(),
            fault: None,
        }
    }

    /// The details. Anything that does not serialise to an object is sent as `{"value": …}`.
    pub fn payload(self, payload: impl Serialize) -> Self {
        match serde_json::to_value(payload) {
            Ok(value) => self.payload_json(value),
            Err(error) => self.invalid(format_args!(
                "its payload cannot be written as JSON: {error}"
            )),
        }
    }

    /// [`payload`](Self::payload) for a value that is JSON already. It makes no copy.
    pub fn payload_json(mut self, payload: impl Into<Arc<Value>>) -> Self {
        let payload = payload.into();
        let wrapping_levels = usize::from(!payload.is_object());
        if !json::fits_depth(&payload, MAX_DEPTH - wrapping_levels) {
            return self.failed(TooDeep.into());
        }
        self.payload = match &*payload {
            Value::Object(_) => payload,
            Value::Null => Arc::clone(&EMPTY_PAYLOAD),
            _ => {
                let mut wrapper = Map::new();
                wrapper.insert("value".into(), Arc::unwrap_or_clone(payload));
                Arc::new(Value::Object(wrapper))
            }
        };
        self
    }

    /// Marks the action as one that could not be put together, so that a gate blocks it and records
    /// why.
    pub fn failed(mut self, error: Error) -> Self {
        self.set_failed(error);
        self
    }

    /// [`failed`](Self::failed) with an [`Error::InvalidAction`].
    pub fn invalid(mut self, why: impl fmt::Display) -> Self {
        self.set_invalid(why);
        self
    }

    fn set_failed(&mut self, mut error: Error) {
        // An outage would let a fail-open gate run it.
        if error.is_outage() {
            error = Error::InvalidAction(Detail::new(error));
        }
        self.fault.get_or_insert(Box::new(error));
    }

    pub(crate) fn set_invalid(&mut self, why: impl fmt::Display) {
        self.set_failed(Error::InvalidAction(Detail::new(why)));
    }

    /// The action's type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unredacted payload, which is always an object.
    pub fn get_payload(&self) -> &Value {
        &self.payload
    }

    /// Checks that the action can be judged. Gates and clients call this for you.
    ///
    /// # Errors
    ///
    /// The first mistake that was made in building it, or a name that is blank or too long.
    pub fn validate(&self) -> Result<(), Error> {
        if let Some(fault) = &self.fault {
            return Err(Error::clone(fault));
        }
        validate_name(&self.name)?;
        for name in &self.tool_names {
            validate_name(name)?;
        }
        for key in ["tool_name", "server_name"] {
            match self.context.get(key) {
                None | Some(Value::Null) => {}
                Some(Value::String(name)) if name.len() <= LONGEST_NAME_BYTES => {}
                Some(_) => {
                    let why = format!("its `{key}` is not a name");
                    return Err(Error::InvalidAction(Detail::new(why)));
                }
            }
        }
        Ok(())
    }
}

fn validate_name(name: &str) -> Result<(), Error> {
    if tool::trim(name).is_empty() {
        let why = "it has no name; give it one such as `send_email`";
        return Err(Error::InvalidAction(Detail::new(why)));
    }
    if name.len() > LONGEST_NAME && name.chars().count() > LONGEST_NAME {
        let why = format!("its name is over {LONGEST_NAME} characters; shorten it");
        return Err(Error::InvalidAction(Detail::new(why)));
    }
    Ok(())
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Action")
            .field("name", &scrub(&self.name))
            .finish_non_exhaustive()
    }
}

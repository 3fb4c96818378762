//! Asks the client's user about a review, by elicitation.
//!
//! In either era one check runs from start to end, and waits for the answer. So a service is asked
//! once, one record is written, and the gate asks its local policies again after a yes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use safenode_sdk::{Action, Approval, Blocked, Detail, Error, Gate, Permit, Review};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::call::Fate;
use super::request::{Input, Request, Target};
use super::{Link, Session, wire};
use crate::lock;

const ELICIT: &str = "elicitation/create";
/// Starts the id of each question, and each `requestState` of ours.
const TOKEN_PREFIX: &str = "safenode-question-";
/// Our key in `inputRequests` and `inputResponses`.
const INPUT_KEY: &str = "safenode_approval";
const FIRST_REVISION_THAT_ASKS: &str = "2025-06-18";
/// Nothing is ever cut off, so a call that takes more to show is not asked about.
const LONGEST_QUESTION: usize = 1 << 20;
const MOST_PROMPTS: usize = 64;
const PROGRESS_EVERY: Duration = Duration::from_secs(10);

/// A check that may stop to ask.
pub(super) struct Checking {
    verdict: BoxFuture<'static, Result<Permit, Blocked>>,
    questions: mpsc::UnboundedReceiver<Question>,
}

/// Dropping it leaves the review unanswered.
struct Question {
    text: String,
    answer: oneshot::Sender<Approval>,
}

/// A question whose answer will come with the same call, sent again.
pub(super) struct OpenQuestion {
    token: String,
    target: Arc<Target>,
    /// What the call had for the server, which the client replaces with what is for us.
    input: Input,
    restored: Option<Arc<Value>>,
    question: Question,
    checking: Checking,
}

impl Checking {
    pub fn start(gate: Gate, action: Action) -> Self {
        let (ask, questions) = mpsc::unbounded_channel();
        let prompt = move |review: Review| {
            let (answer, answered) = oneshot::channel();
            if let Ok(text) = review.describe()
                && text.len() <= LONGEST_QUESTION
            {
                let _ = ask.send(Question { text, answer });
            }
            answered.map(|answer| answer.unwrap_or(Approval::Unanswered))
        };
        let verdict = async move { gate.check_with_prompt(&action, &prompt).await };
        Self {
            verdict: verdict.boxed(),
            questions,
        }
    }

    /// Lets the check go on while no request waits for it, so that it can time out and be recorded.
    fn detach(self, gate: Gate, stand_in: Action) -> Self {
        let task = tokio::spawn(self.verdict);
        let verdict = task.map(move |ended| match ended {
            Ok(verdict) => verdict,
            Err(error) => Err(gate.refuse_for(&stand_in, Error::Hook(Detail::new(error)))),
        });
        Self {
            verdict: verdict.boxed(),
            questions: self.questions,
        }
    }
}

impl Session {
    pub(super) fn can_ask(&self, request: &Request) -> bool {
        if !self.shared().asks_in_client {
            return false;
        }
        if request.is_stateless() {
            return shows_forms(request.meta(wire::CLIENT_CAPABILITIES));
        }
        let handshake = lock(&self.conversation.handshake);
        handshake.shows_forms && handshake.revision.as_deref() >= Some(FIRST_REVISION_THAT_ASKS)
    }

    /// Follows a check to its verdict, or to a question that ends this round.
    pub(super) async fn follow(
        &self,
        mut checking: Checking,
        request: &Request,
        link: &dyn Link,
    ) -> Fate {
        loop {
            let question = tokio::select! {
                biased;
                verdict = &mut checking.verdict => return verdict.into(),
                Some(question) = checking.questions.recv() => question,
            };
            if request.is_stateless() {
                return self
                    .ask_for_another_round(checking, question, request)
                    .await;
            }
            let prompts = &self.conversation.prompts;
            let approval = tokio::select! {
                verdict = &mut checking.verdict => return verdict.into(),
                approval = prompts.ask(&question.text, link) => approval,
                () = report_progress(request, link) => Approval::Unanswered,
            };
            let _ = question.answer.send(approval);
        }
    }

    async fn ask_for_another_round(
        &self,
        checking: Checking,
        question: Question,
        request: &Request,
    ) -> Fate {
        let Some(token) = new_token() else {
            drop(question);
            return checking.verdict.await.into();
        };
        let gate = &self.shared().gate;
        let stand_in = self.conversation.actions.of_tool(&request.target.name);
        let elicitation = json!({ "method": ELICIT, "params": form(&question.text) });
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { INPUT_KEY: elicitation },
            "requestState": token,
        });
        let open = OpenQuestion {
            token,
            target: Arc::clone(&request.target),
            input: request.input.clone(),
            restored: request.restored.clone(),
            question,
            checking: checking.detach(gate.clone(), stand_in),
        };
        if self.shared().held.questions.keep(open) {
            return Fate::Answered(result);
        }
        let why =
            "It needs a person, and too many other calls are waiting for one. It did not run.";
        Fate::Answered(wire::tool_error(why))
    }

    /// Gives a question its answer, if that is what this request brings. A state of ours that is
    /// used, too old or for another call is taken out, and the call is then judged like a new one.
    pub(super) async fn resume_question(
        &self,
        request: &mut Request,
        link: &dyn Link,
    ) -> Option<Fate> {
        let token = request.input.state.as_ref()?.as_str()?;
        if !token.starts_with(TOKEN_PREFIX) {
            return None;
        }
        let questions = &self.shared().held.questions;
        let open = questions.take(|open| open.token == token);
        let responses = request.input.responses.as_ref();
        let response = responses.and_then(|responses| responses.get(INPUT_KEY));
        let approval = response.map(approval_in);

        request.set_input(Input::default());
        let open = open.filter(|open| open.target.is_same_as(&request.target))?;
        request.set_input(open.input);
        request.restored = open.restored;
        let Some(approval) = approval else {
            let asking = self.ask_for_another_round(open.checking, open.question, request);
            return Some(asking.await);
        };
        let _ = open.question.answer.send(approval);
        Some(self.follow(open.checking, request, link).await)
    }
}

/// The questions that were sent to the client as requests, by id. `None` once the client has gone.
pub(super) struct Prompts(Mutex<Option<HashMap<String, oneshot::Sender<Approval>>>>);

impl Default for Prompts {
    fn default() -> Self {
        Self(Mutex::new(Some(HashMap::new())))
    }
}

impl Prompts {
    /// Takes `message` if it answers a question of ours, even one that is no longer open.
    pub fn take_answer(&self, message: &Value) -> bool {
        let id = wire::text_at(message, "/id").unwrap_or_default();
        if message.get("method").is_some() || !id.starts_with(TOKEN_PREFIX) {
            return false;
        }
        if let Some(answer) = self.remove(id) {
            let result = message
                .get("result")
                .filter(|_| message.get("error").is_none());
            let _ = answer.send(result.map_or(Approval::Unanswered, approval_in));
        }
        true
    }

    pub fn close(&self) {
        *lock(&self.0) = None;
    }

    async fn ask(&self, text: &str, link: &dyn Link) -> Approval {
        let (answer, answered) = oneshot::channel();
        let Some(id) = self.insert(answer) else {
            return Approval::Unanswered;
        };
        link.tell_client(wire::request(&id.as_str().into(), ELICIT, &form(text)));
        let _withdrawal = Withdrawal {
            prompts: self,
            id,
            link,
        };
        answered.await.unwrap_or(Approval::Unanswered)
    }

    fn insert(&self, answer: oneshot::Sender<Approval>) -> Option<String> {
        let mut prompts = lock(&self.0);
        let prompts = prompts.as_mut().filter(|open| open.len() < MOST_PROMPTS)?;
        let id = new_token()?;
        prompts.insert(id.clone(), answer);
        Some(id)
    }

    fn remove(&self, id: &str) -> Option<oneshot::Sender<Approval>> {
        lock(&self.0).as_mut()?.remove(id)
    }
}

/// Takes a question off the user's screen if its call ends before the answer has come.
struct Withdrawal<'a> {
    prompts: &'a Prompts,
    id: String,
    link: &'a dyn Link,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if self.prompts.remove(&self.id).is_some() {
            let params = json!({ "requestId": self.id });
            let cancellation = wire::notification("notifications/cancelled", &params);
            self.link.tell_client(cancellation);
        }
    }
}

/// Whether a client with these capabilities can show a form. `{}` means forms only.
pub(super) fn shows_forms(capabilities: Option<&Value>) -> bool {
    match capabilities.and_then(|capabilities| capabilities.get("elicitation")) {
        Some(Value::Object(modes)) => modes.contains_key("form") || !modes.contains_key("url"),
        _ => false,
    }
}

fn form(question: &str) -> Value {
    let approve = json!({ "type": "boolean", "title": "Approve", "default": false });
    json!({
        "message": question,
        "requestedSchema": {
            "type": "object",
            "required": ["approve"],
            "properties": { "approve": approve },
        },
    })
}

fn approval_in(response: &Value) -> Approval {
    let is_ticked = response.pointer("/content/approve") == Some(&Value::Bool(true));
    match wire::text_at(response, "/action") {
        Some("accept") if is_ticked => Approval::Approve,
        Some("accept" | "decline") => Approval::Reject(String::new()),
        _ => Approval::Unanswered,
    }
}

/// A name that neither the server nor another client can guess.
fn new_token() -> Option<String> {
    Some(format!("{TOKEN_PREFIX}{}", crate::random_hex()?))
}

/// Keeps the client from timing the call out while its user reads. It never ends.
async fn report_progress(request: &Request, link: &dyn Link) {
    let Some(token) = request.meta("progressToken") else {
        return std::future::pending().await;
    };
    // Progress must rise, and the server's own is still to come.
    let mut progress = 0.0;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        progress += 1e-6;
        let params = json!({
            "progressToken": token,
            "progress": progress,
            "message": "Waiting for approval",
        });
        link.tell_client(wire::notification("notifications/progress", &params));
    }
}

//! Holds a call until it has its verdict, and then forwards it or answers it.

use std::sync::Arc;

use safenode_sdk::{Action, Blocked, Ending, Gate, Permit, Verdict};
use serde_json::Value;
use tracing::Instrument;

use super::frame::{self, INVALID_REQUEST};
use super::open::{Open, Reservation};
use super::question::Checking;
use super::request::Request;
use super::{Link, Session, actions, wire};

/// What becomes of one round of a call.
pub(super) enum Fate {
    Permitted(Permit),
    Blocked(Blocked),
    /// The client gets this result, as when it is asked for input.
    Answered(Value),
}

impl From<Result<Permit, Blocked>> for Fate {
    fn from(verdict: Result<Permit, Blocked>) -> Self {
        match verdict {
            Ok(permit) => Self::Permitted(permit),
            Err(blocked) => Self::Blocked(blocked),
        }
    }
}

impl Session {
    pub(super) async fn take_call(&self, call: frame::Call, bytes: Vec<u8>, link: &dyn Link) {
        let ids = [call.id.clone()];
        let mut reservation = match self.open.reserve(&call.id) {
            Ok(reservation) => reservation,
            Err(why) => return self.refuse_ids(&ids, INVALID_REQUEST, why, link),
        };
        let held = &self.shared().held;
        let Some(mut request) = Request::new(call, bytes, self.conversation.id, held) else {
            let why = "the calls that are under way take too much memory";
            return self.refuse_ids(&ids, INVALID_REQUEST, why, link);
        };

        let span = tracing::info_span!("mcp", mcp.method.name = request.target.method);
        let fate = tokio::select! {
            biased;
            () = reservation.cancelled() => return,
            fate = self.decide(&mut request, link).instrument(span) => fate,
        };
        let answer = match fate {
            Fate::Permitted(permit) => return self.let_through(request, permit, reservation, link),
            Fate::Blocked(blocked) => self.answer_to_blocked(&request, &blocked),
            Fate::Answered(result) => wire::result(&request.id, &result),
        };
        reservation.settle(None, || link.answer(answer));
    }

    async fn decide(&self, request: &mut Request, link: &dyn Link) -> Fate {
        if let Some(fate) = self.resume_question(request, link).await {
            return fate;
        }
        let action = match self.restored_action(request).await {
            Ok(action) => action,
            Err(blocked) => return Fate::Blocked(blocked),
        };
        let objection = self.objection_to(request, link).await;
        if objection.is_none()
            && let Some(permit) = self.permit_of_earlier_round(request, &action)
        {
            return Fate::Permitted(permit);
        }

        let gate = self.gate_for(request, objection);
        if self.can_ask(request) {
            self.follow(Checking::start(gate, action), request, link)
                .await
        } else {
            gate.check(&action).await.into()
        }
    }

    /// The gate, with the gateway's own objections as its first policy. They are then recorded, only
    /// observed in observe mode, and raised again after an approval.
    fn gate_for(&self, request: &Request, objection: Option<Verdict>) -> Gate {
        let gate = &self.shared().gate;
        if let Some(objection) = objection {
            let objects = move |_: &Action| objection.clone();
            return gate.to_builder().first(objects).build();
        }
        if self.shared().pins.is_none() || !request.target.is_tool_call() {
            return gate.clone();
        }
        let session = self.clone();
        let tool = request.target.name.clone();
        let holds_to_pin = move |_: &Action| session.verdict_of_pin(&tool);
        gate.to_builder().first(holds_to_pin).build()
    }

    /// The action to judge. If that has placeholders restored, so has the request from now on.
    async fn restored_action(&self, request: &mut Request) -> Result<Action, Blocked> {
        let shared = self.shared();
        let actions = &self.conversation.actions;
        let action = actions.of_request(request, &shared.server_identity);
        let blocked = |error| shared.gate.refuse_for(&action, error);
        if let Some(responses) = &request.input.responses {
            shared
                .masking
                .vet_input(&action, responses)
                .map_err(blocked)?;
        }
        let Some(restored) = shared.masking.restore(&action).await.map_err(blocked)? else {
            return Ok(action);
        };
        request.set_restored(Arc::new(restored.get_payload().clone()));
        if request.target.is_tool_call() {
            return Ok(restored);
        }
        // The path must be read from the URI that the server will get.
        Ok(actions::reading(restored, request.name()))
    }

    /// The permit of a call that the server asked the client to send again. Each of the server's
    /// requests for input is good for one more round, of exactly the same call.
    fn permit_of_earlier_round(&self, request: &Request, action: &Action) -> Option<Permit> {
        let input = &request.input;
        if input.state.is_none() && input.responses.is_none() {
            return None;
        }
        let rounds = &self.shared().held.rounds;
        let round = rounds
            .take(|round| round.state == input.state && round.target.is_same_as(&request.target))?;
        // The policy may have been edited to deny the tool meanwhile.
        (!self.shared().gate.never_permits(action)).then_some(round.permit)
    }

    fn let_through(
        &self,
        mut request: Request,
        permit: Permit,
        mut reservation: Reservation<'_>,
        link: &dyn Link,
    ) {
        let warning = permit.warning();
        // Where nothing depends on the answer, it is not even read.
        let is_watched = permit.awaits_ending()
            || warning.is_some()
            || request.is_stateless()
            || self.masks_results();
        let running = is_watched.then(|| Open::Running {
            permit: permit.clone(),
            target: Arc::clone(&request.target),
        });
        let unchanged = request.unchanged.take();
        let is_changed = unchanged.is_none();
        let message = unchanged.unwrap_or_else(|| request.rewritten());
        if !reservation.settle(running, || link.forward(message, is_changed)) {
            // An earlier round may have acted, so only a first one gives its amounts back.
            if request.input.state.is_none() && request.input.responses.is_none() {
                permit.finish(Ending::NotRun);
            }
            return;
        }

        if let Some(cause) = permit.would_block() {
            let tool = permit.action();
            self.gateway
                .note(format_args!("`{tool}` would have been blocked: {cause}"));
        } else if let Some(warning) = warning {
            self.gateway.note(warning);
        }
    }

    fn answer_to_blocked(&self, request: &Request, blocked: &Blocked) -> Vec<u8> {
        self.gateway.note(blocked);
        let text = blocked.for_model();
        if request.target.is_tool_call() && !request.expects_task() {
            return wire::result(&request.id, &wire::tool_error(&text));
        }
        wire::error(Some(&request.id), wire::BLOCKED, &text)
    }
}

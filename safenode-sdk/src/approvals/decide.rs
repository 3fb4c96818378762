//! A person's answer to a request.

use super::shelves::{self, MOST_TRIES, Stored};
use super::{Approvals, Event, EventKind, Rejection, Request, State, Vote, recorded_name};
use crate::scrub;
use crate::store::StoreError;

/// Why an answer was not taken.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DecideError {
    /// No request has the id.
    #[error("there is no such request")]
    Unknown,
    /// It was decided before, or has expired. This is how it stands.
    #[error("the request is already {}", .0.state)]
    Closed(Box<Request>),
    /// It is no longer the revision that the person saw. This is how it stands.
    #[error("the request has changed since it was shown, so read it again")]
    Changed(Box<Request>),
    /// The name is blank.
    #[error("an answer needs the name of the person who gives it")]
    NoName,
    /// The request needs other people than the one whose call it is.
    #[error("the request needs other people than the call's own user")]
    OwnCall,
    /// The store did not answer. The answer may have been taken all the same.
    #[error("the store cannot be used ({0})")]
    Store(#[from] StoreError),
}

impl Approvals {
    /// Adds this person's approval, and gives the request as it then stands. A second one by the
    /// same person changes nothing.
    ///
    /// This approves whatever reasons the request has by now. Where you showed it to the person,
    /// use [`approve_revision`](Self::approve_revision).
    ///
    /// # Errors
    ///
    /// If the request is not waiting, or this person may not approve it.
    pub async fn approve(&self, id: &str, name: &str) -> Result<Request, DecideError> {
        self.change(id, name, |stored, name| add_approval(stored, name, None))
            .await
    }

    /// [Approves](Self::approve) the request, if it still has the [revision](Request::revision)
    /// that this person saw.
    ///
    /// # Errors
    ///
    /// [`DecideError::Changed`] if it has another, and otherwise as for `approve`.
    pub async fn approve_revision(
        &self,
        id: &str,
        name: &str,
        revision: u32,
    ) -> Result<Request, DecideError> {
        self.change(id, name, |stored, name| {
            add_approval(stored, name, Some(revision))
        })
        .await
    }

    /// Rejects the request. Until it expires, the same call is told `message`.
    ///
    /// # Errors
    ///
    /// If the request is not waiting.
    pub async fn reject(
        &self,
        id: &str,
        name: &str,
        message: &str,
    ) -> Result<Request, DecideError> {
        self.change(id, name, |stored, name| {
            require_state(&stored.request, &[State::Waiting])?;
            add_rejection(stored, name, message);
            Ok(())
        })
        .await
    }

    /// [Rejects](Self::reject) the request even if it is approved. If this succeeds, the call has
    /// not been let through.
    ///
    /// # Errors
    ///
    /// If the request is used, rejected or expired.
    pub async fn withdraw(
        &self,
        id: &str,
        name: &str,
        message: &str,
    ) -> Result<Request, DecideError> {
        self.change(id, name, |stored, name| {
            require_state(&stored.request, &[State::Waiting, State::Approved])?;
            add_rejection(stored, name, message);
            Ok(())
        })
        .await
    }

    /// Reads, changes and writes a request, again if someone else has changed it meanwhile.
    async fn change(
        &self,
        id: &str,
        name: &str,
        change: impl Fn(&mut Stored, &str) -> Result<(), DecideError>,
    ) -> Result<Request, DecideError> {
        let name = recorded_name(name).ok_or(DecideError::NoName)?;
        for _ in 0..MOST_TRIES {
            let stored = shelves::request(&self.ledger, id).await?;
            let mut stored = stored.ok_or(DecideError::Unknown)?;
            change(&mut stored, &name)?;
            let mut writes = stored.writes()?;
            match stored.request.state {
                State::Approved => writes.push(Event::write(EventKind::Approved, &stored)?),
                State::Rejected => writes.push(Event::write(EventKind::Rejected, &stored)?),
                _ => {}
            }
            if shelves::try_write(&self.ledger, writes).await? {
                return Ok(stored.request);
            }
        }
        Err(shelves::too_busy().into())
    }
}

fn require_state(request: &Request, states: &[State]) -> Result<(), DecideError> {
    if !states.contains(&request.state) {
        return Err(DecideError::Closed(Box::new(request.clone())));
    }
    Ok(())
}

fn add_approval(stored: &mut Stored, name: &str, seen: Option<u32>) -> Result<(), DecideError> {
    let is_own_call = stored.user == Some(stored.digest_of_person(name));
    let request = &mut stored.request;
    require_state(request, &[State::Waiting])?;
    if seen.is_some_and(|revision| revision != request.revision) {
        return Err(DecideError::Changed(Box::new(request.clone())));
    }
    if request.excludes(name) || (is_own_call && request.quorum.others_only) {
        return Err(DecideError::OwnCall);
    }
    if !request.is_approved_by(name) {
        request.approvals.push(Vote {
            name: name.to_owned(),
            time: stored.now,
            is_own_call,
        });
    }
    if request.approvals_needed() == 0 {
        request.state = State::Approved;
    }
    Ok(())
}

fn add_rejection(stored: &mut Stored, name: &str, message: &str) {
    let message = scrub(message.trim());
    stored.request.state = State::Rejected;
    stored.request.rejection = Some(Rejection {
        name: name.to_owned(),
        time: stored.now,
        message: (!message.is_empty()).then_some(message),
    });
}

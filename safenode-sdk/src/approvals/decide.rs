//! A person's answer to a request.

use super::quorum::is_same_person;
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
    /// # Errors
    ///
    /// If the request is not waiting, or this person may not approve it.
    pub async fn approve(&self, id: &str, name: &str) -> Result<Request, DecideError> {
        let name = recorded_name(name).ok_or(DecideError::NoName)?;
        self.change(id, |stored| add_approval(stored, &name)).await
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
        let name = recorded_name(name).ok_or(DecideError::NoName)?;
        let message = Some(scrub(message.trim())).filter(|message| !message.is_empty());
        self.change(id, |stored| {
            let request = &mut stored.request;
            if request.state != State::Waiting {
                return Err(DecideError::Closed(Box::new(request.clone())));
            }
            request.state = State::Rejected;
            request.rejection = Some(Rejection {
                name: name.clone(),
                time: stored.now,
                message: message.clone(),
            });
            Ok(())
        })
        .await
    }

    /// Reads, changes and writes a request, again if someone else has changed it meanwhile.
    async fn change(
        &self,
        id: &str,
        change: impl Fn(&mut Stored) -> Result<(), DecideError>,
    ) -> Result<Request, DecideError> {
        for _ in 0..MOST_TRIES {
            let stored = shelves::request(&self.ledger, id).await?;
            let mut stored = stored.ok_or(DecideError::Unknown)?;
            change(&mut stored)?;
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

fn add_approval(stored: &mut Stored, name: &str) -> Result<(), DecideError> {
    let request = &mut stored.request;
    if request.state != State::Waiting {
        return Err(DecideError::Closed(Box::new(request.clone())));
    }
    if !request.quorum.admits(name, request.user.as_deref()) {
        return Err(DecideError::OwnCall);
    }
    let mut fresh = request.approvals.iter().skip(request.earlier_approvals);
    if !fresh.any(|vote| is_same_person(&vote.name, name)) {
        request.approvals.push(Vote {
            name: name.to_owned(),
            time: stored.now,
        });
    }
    if request.approvals_needed() == 0 {
        request.state = State::Approved;
    }
    Ok(())
}

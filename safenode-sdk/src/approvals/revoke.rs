//! Takes a person's approvals off the requests that are not used yet.

use super::shelves::{self, CALLS, Stored};
use super::{Event, EventKind, State, is_same_person};
use crate::store::{Ledger, Selection, StoreError, Write};

const CALLS_AT_ONCE: usize = 1000;

/// The writes that do it. They fail if one of those requests changes first.
pub(super) async fn approvals_by(ledger: &Ledger, name: &str) -> Result<Vec<Write>, StoreError> {
    let mut writes = Vec::new();
    let mut last_key = String::new();
    loop {
        // An approved request is not listed as waiting, but its call still leads to it.
        let selection = Selection::after(CALLS, last_key, CALLS_AT_ONCE);
        let links = ledger.documents(&selection).await?.found;
        let Some(last) = links.last() else {
            return Ok(writes);
        };
        last_key = last.key.clone();
        let ids: Vec<String> = links.into_iter().map(|link| link.body).collect();
        for ids in ids.chunks(shelves::READ_AT_ONCE) {
            for stored in shelves::requests(ledger, ids.to_vec()).await? {
                writes.extend(without_approvals_by(stored, name)?);
            }
        }
    }
}

fn without_approvals_by(mut stored: Stored, name: &str) -> Result<Vec<Write>, StoreError> {
    let request = &mut stored.request;
    let was_approved = request.state == State::Approved;
    let mut votes = request.approvals.iter();
    let has_voted = votes.any(|vote| is_same_person(&vote.name, name));
    if !has_voted || !(was_approved || request.state == State::Waiting) {
        return Ok(Vec::new());
    }

    let earlier = request.approvals.iter().take(request.earlier_approvals);
    let earlier = earlier.filter(|vote| !is_same_person(&vote.name, name));
    request.earlier_approvals = earlier.count();
    let votes = &mut request.approvals;
    votes.retain(|vote| !is_same_person(&vote.name, name));
    request.revision = request.revision.saturating_add(1);
    let waits_again = was_approved && request.approvals_needed() > 0;
    if waits_again {
        request.state = State::Waiting;
    }
    let mut writes = stored.writes()?;
    if waits_again {
        writes.push(Event::write(EventKind::Requested, &stored)?);
    }
    Ok(writes)
}

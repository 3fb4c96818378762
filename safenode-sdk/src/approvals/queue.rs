//! The gate's side of the queue: it finds a call's request, or makes one.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Mutex;

use super::asker::Asker;
use super::shelves::{
    self, CALLS, ID_LEN, Listed, MOST_TRIES, MOST_WAITING, QUEUE, SeenReview, Stored, digest_of,
};
use super::{Event, EventKind, Quorum, Rejection, Request, State, Vote};
use crate::redact::{Masker, Redactor};
use crate::store::{Expect, Ledger, Query, Selection, StoreError, Write};
use crate::{Action, Decision, Detail, Error, Verdict};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_LIFETIME: Duration = DEFAULT_LIFETIME.saturating_mul(365);
/// The most that an approver is shown. Nothing is ever cut off, so a larger call is not queued.
const LARGEST_VIEW: usize = 1 << 20;

/// Sends a gate's reviews to the [queue of approvals](super) in its store.
#[derive(Clone, Debug)]
#[must_use]
pub struct Queue {
    lifetime: Duration,
    most_per_run: usize,
    most_anonymous: usize,
    most_in_all: usize,
    /// This process adds requests one at a time, since each would only make the others start again.
    adding: Arc<Mutex<()>>,
}

impl Queue {
    /// A queue whose requests last 24 hours. At most 20 wait for each run, 200 with no run or user,
    /// and 1,000 in all.
    pub fn new() -> Self {
        Self {
            lifetime: DEFAULT_LIFETIME,
            most_per_run: 20,
            most_anonymous: 200,
            most_in_all: 1000,
            adding: Arc::default(),
        }
    }

    /// How long a request lasts, where no policy says.
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// How many of one run's requests may wait. A further call is denied.
    ///
    /// Each user or session in a run has this many, as has each user outside of any run.
    pub fn most_per_run(mut self, most: usize) -> Self {
        self.most_per_run = most;
        self
    }

    /// How many requests with no run and no user may wait, for each tenant. A further call is
    /// denied.
    pub fn most_anonymous(mut self, most: usize) -> Self {
        self.most_anonymous = most;
        self
    }

    /// How many requests may wait in the whole store, up to 10,000. A further call is denied.
    pub fn most_in_all(mut self, most: usize) -> Self {
        self.most_in_all = most.min(MOST_WAITING);
        self
    }

    fn has_room_for(&self, asker: &Asker, waiting: &[Listed]) -> bool {
        let most = if asker.is_anonymous {
            self.most_anonymous
        } else {
            self.most_per_run
        };
        let theirs = waiting.iter().filter(|listed| listed.asker == asker.digest);
        theirs.count() < most && waiting.len() < self.most_in_all
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self::new()
    }
}

/// What the store holds about one call.
pub(crate) struct Lookup {
    call: String,
    /// How the document that leads from the call to its request was.
    link: Expect,
    /// A request that is waiting, approved or rejected.
    open: Option<Stored>,
    now: Timestamp,
}

impl Lookup {
    pub async fn of(ledger: &Ledger, action: &Action) -> Result<Self, StoreError> {
        let call = shelves::hex(&action.call_digest(&digest_key(ledger).await?));
        let documents = ledger
            .documents(&Selection::one(CALLS, call.as_str()))
            .await?;
        let link = documents.found.first();
        let mut open = None;
        if let Some(link) = link {
            open = shelves::request(ledger, &link.body).await?;
        }
        let is_open =
            |stored: &Stored| stored.request.state != State::Used && !stored.time_left().is_zero();
        Ok(Self {
            call,
            link: Expect::unchanged(link),
            open: open.filter(is_open),
            now: documents.now,
        })
    }

    pub fn has_request(&self) -> bool {
        self.open.is_some()
    }

    /// The review that this service gave when the request was made.
    pub fn review_by(&self, address: &str) -> Option<Verdict> {
        let service = Some(digest_of(address));
        let mut reviews = self.open.as_ref()?.reviews.iter();
        let seen = reviews.find(|seen| seen.service == service)?;
        let mut verdict = Verdict::new(Decision::Review).with_source("queue");
        for rule in &seen.rules {
            verdict = verdict.with_rule(rule);
        }
        for reason in &seen.reasons {
            verdict = verdict.with_reason(reason);
        }
        Some(verdict.with_trace_id(seen.trace_id.as_deref().unwrap_or_default()))
    }
}

/// The store's key for digests, which the first to ask makes.
async fn digest_key(ledger: &Ledger) -> Result<[u8; 64], StoreError> {
    for _ in 0..MOST_TRIES {
        let documents = ledger.documents(&Selection::one(QUEUE, "key")).await?;
        if let Some(key) = documents.found.first() {
            let key = key.body.as_bytes().try_into();
            return key.map_err(|_| StoreError::new("its key for approvals is damaged"));
        }
        let key = Write::put(QUEUE, "key", shelves::random_hex(64)?);
        shelves::try_write(ledger, vec![key.expecting(Expect::Absent)]).await?;
    }
    Err(shelves::too_busy())
}

/// A call that needs people, or may have needed them before.
pub(crate) struct Asking<'a> {
    pub ledger: &'a Ledger,
    pub redactor: &'a Redactor,
    pub action: &'a Action,
    /// Each review, with the address of the service that gave it, if one did.
    pub reviews: Vec<(&'a Verdict, Option<&'a str>)>,
    /// Whether one of them was read from the call's request, in place of asking its service.
    pub has_kept_review: bool,
    pub quorum: Quorum,
    pub lifetime: Option<Duration>,
}

/// What the queue says to a call.
pub(crate) enum Standing {
    Pending {
        id: String,
    },
    /// The call may run, in a commit with these writes, which use the approval up.
    Approved {
        id: String,
        votes: Vec<Vote>,
        writes: Vec<Write>,
    },
    Rejected {
        id: String,
        rejection: Rejection,
    },
    /// No policy asks for a review now, and the call has no request from before.
    NotNeeded,
    /// A review was read from a request that has since been used or has expired.
    Outdated,
    /// Too many requests wait already. This denies the call.
    Full(Verdict),
}

impl Asking<'_> {
    pub async fn standing(&self, queue: &Queue) -> Result<Standing, Error> {
        self.action.check_fit_for_queue()?;
        let mut turn = None;
        for _ in 0..MOST_TRIES {
            let mut lookup = Lookup::of(self.ledger, self.action).await?;
            let standing = match lookup.open.take() {
                Some(stored) => self.resume(stored).await?,
                None if self.has_kept_review => Some(Standing::Outdated),
                None if self.reviews.is_empty() => Some(Standing::NotNeeded),
                None if turn.is_none() => {
                    turn = Some(queue.adding.lock().await);
                    None
                }
                None => self.add(queue, lookup).await?,
            };
            if let Some(standing) = standing {
                return Ok(standing);
            }
        }
        Err(shelves::too_busy().into())
    }

    /// `None` if someone else changed the request first.
    async fn resume(&self, mut stored: Stored) -> Result<Option<Standing>, StoreError> {
        let id = stored.request.id.clone();
        if let Some(rejection) = stored.request.rejection.clone() {
            return Ok(Some(Standing::Rejected { id, rejection }));
        }
        let was_approved = stored.request.state == State::Approved;
        let has_changed = self.catch_up(&mut stored);
        if stored.request.approvals_needed() == 0 {
            stored.request.state = State::Used;
            let mut writes = stored.writes()?;
            writes.push(Write::delete(CALLS, stored.call));
            let votes = stored.request.approvals;
            return Ok(Some(Standing::Approved { id, votes, writes }));
        }
        if has_changed {
            stored.request.state = State::Waiting;
            let mut writes = stored.writes()?;
            if was_approved {
                writes.push(Event::write(EventKind::Requested, &stored)?);
            }
            if !shelves::try_write(self.ledger, writes).await? {
                return Ok(None);
            }
        }
        Ok(Some(Standing::Pending { id }))
    }

    /// Brings the request up to what the policies ask for now, and says whether that changed it.
    fn catch_up(&self, stored: &mut Stored) -> bool {
        let request = &mut stored.request;
        // It never falls, or a replica with an older policy could run the call early.
        let quorum = request.quorum.and(self.quorum);
        let mut has_changed = request.quorum != quorum;
        request.quorum = quorum;
        for (review, address) in &self.reviews {
            let service = address.map(digest_of);
            let mut from_there = stored.reviews.iter().filter(|seen| seen.service == service);
            if from_there.any(|seen| covers(seen, review, self.redactor)) {
                continue;
            }
            let scrubbed = review
                .reasons()
                .iter()
                .map(|reason| self.redactor.scrub(reason));
            let reasons: Vec<String> = scrubbed.collect();
            add_new(&mut request.reasons, &reasons);
            add_new(&mut request.rules, review.rules());
            request.earlier_approvals = request.approvals.len();
            stored.reviews.push(SeenReview {
                rules: review.rules().to_vec(),
                reasons,
                trace_id: review.trace_id().map(String::from),
                service,
            });
            has_changed = true;
        }
        if has_changed {
            request.revision = request.revision.saturating_add(1);
        }
        has_changed
    }

    /// `None` if someone else added a request first.
    async fn add(&self, queue: &Queue, lookup: Lookup) -> Result<Option<Standing>, Error> {
        let turn = Selection::one(QUEUE, "turn");
        let turn = self.ledger.documents(&turn).await?;
        let asker = Asker::of(self.action);
        if !queue.has_room_for(&asker, &shelves::waiting(self.ledger).await?) {
            return Ok(Some(Standing::Full(too_many_requests())));
        }

        let lifetime = self
            .lifetime
            .unwrap_or(queue.lifetime)
            .min(LONGEST_LIFETIME);
        let mut stored = Stored {
            request: self.view(lookup.now, lifetime).await?,
            call: lookup.call,
            asker: asker.digest,
            user: None,
            reviews: Vec::new(),
            version: None,
            now: lookup.now,
        };
        if let Some(user) = self.action.get_user() {
            stored.user = Some(stored.digest_of_person(&user));
        }
        self.catch_up(&mut stored);
        let id = stored.request.id.clone();
        let mut writes = stored.writes()?;
        let link = Write::put(CALLS, &stored.call, &id).kept_for(lifetime);
        writes.push(link.expecting(lookup.link));
        writes.push(Write::put(QUEUE, "turn", "").expecting(Expect::unchanged(turn.found.first())));
        writes.push(Event::write(EventKind::Requested, &stored)?);
        let is_added = shelves::try_write(self.ledger, writes).await?;
        Ok(is_added.then_some(Standing::Pending { id }))
    }

    /// What an approver is shown.
    async fn view(&self, now: Timestamp, lifetime: Duration) -> Result<Request, Error> {
        let mut masker = Masker::new(self.redactor);
        let action = self.action;
        let context = masker.context(action.get_context(), |key| action.origin_of(key))?;
        let arguments = masker.value(&action.arguments_for_approvers())?;
        if context.to_string().len() + arguments.to_string().len() > LARGEST_VIEW {
            let why = "it is over the 1 MiB that an approver can be shown";
            return Err(Error::PayloadTooLarge(Detail::new(why)));
        }

        let run = action.get_run();
        let query = Query {
            run: run.as_deref(),
            ..Query::default()
        };
        let history = self.ledger.read(&query).await?.history;
        let mut id = |key: &str, id: &str| masker.id(id, action.origin_of(key));
        let tool = action.get_tool();
        Ok(Request {
            id: shelves::random_hex(ID_LEN)?,
            state: State::Waiting,
            revision: 0,
            created: now,
            expires: now.checked_add(lifetime).map_err(StoreError::new)?,
            action_type: (action.name() != tool.name()).then(|| id("", action.name())),
            tool: id("tool_name", tool.name()),
            server: tool.server().map(|server| id("server_name", server)),
            user: action.get_user().map(|user| id("user_id", &user)),
            tenant: action.get_tenant().map(|tenant| id("org_id", &tenant)),
            run: run.as_deref().map(|run| id("session_id", run)),
            arguments,
            context,
            masks: masker.masks(),
            reasons: Vec::new(),
            rules: Vec::new(),
            labels: history.labels().map(String::from).collect(),
            succeeded: history
                .successes()
                .iter()
                .map(|success| success.tool.clone())
                .collect(),
            quorum: self.quorum,
            approvals: Vec::new(),
            earlier_approvals: 0,
            rejection: None,
        })
    }
}

/// Whether `review` asks for nothing more than `seen` did. Its wording may vary, as with what is
/// left of a limit, so that counts only where there are no ids.
fn covers(seen: &SeenReview, review: &Verdict, redactor: &Redactor) -> bool {
    if review.rules().is_empty() {
        let mut reasons = review.reasons().iter();
        return seen.rules.is_empty()
            && reasons.all(|reason| seen.reasons.contains(&redactor.scrub(reason)));
    }
    review.rules().iter().all(|rule| seen.rules.contains(rule))
}

fn add_new(known: &mut Vec<String>, more: &[String]) {
    for text in more {
        if !known.contains(text) {
            known.push(text.clone());
        }
    }
}

fn too_many_requests() -> Verdict {
    Verdict::deny("It needs a person, and too many other calls are waiting for one.")
        .with_source("gate")
        .with_rule("too_many_requests")
        .with_suggestion("Wait until some of them are decided.")
}

//! Asking a person about a review.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::Outcome;
use super::outcome::People;
use crate::approvals::{Quorum, recorded_name};
use crate::policy::BoxFuture;
use crate::redact::{Masker, Redactor, visible};
use crate::{Action, Error, Verdict};

/// Decides on actions that a policy sent to review. An async closure that takes a [`Review`] is
/// one.
///
/// ```
/// use safenode_sdk::{Action, Approval, Gate, Review, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
/// let gate = Gate::builder(|_: &Action| Verdict::review("Refunds need a person."))
///     .approver(async |_: Review| Approval::Approve.by("ana"))
///     .build();
///
/// let permit = gate.check(&Action::new("issue_refund")).await.unwrap();
/// assert_eq!(permit.approved_by(), ["ana"]);
/// # });
/// ```
pub trait Approver: Send + Sync + 'static {
    /// The person's answer. The gate drops this future when its approval timeout passes.
    fn review(&self, review: Review) -> impl Future<Output = Approval> + Send;
}

impl<F, Answering> Approver for F
where
    F: Fn(Review) -> Answering + Send + Sync + 'static,
    Answering: Future<Output = Approval> + Send,
{
    fn review(&self, review: Review) -> impl Future<Output = Approval> + Send {
        self(review)
    }
}

/// [`Approver`] as a trait object.
pub(super) trait AnyApprover: Send + Sync {
    fn review_boxed(&self, review: Review) -> BoxFuture<'_, Approval>;
}

impl<A: Approver> AnyApprover for A {
    fn review_boxed(&self, review: Review) -> BoxFuture<'_, Approval> {
        Box::pin(self.review(review))
    }
}

/// An action that waits for a person.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The action, unredacted, as it also serialises: redact it before you post it to a chat.
    pub action: Action,
    /// Why the policies want a review.
    pub reasons: Vec<String>,
    /// The ids of the rules that fired.
    pub rules: Vec<String>,
    /// The id under which a service recorded the review.
    pub trace_id: Option<String>,
    /// Who must approve. If that is more than one person, you are asked once for each.
    #[serde(skip_serializing_if = "is_anyone")]
    pub quorum: Quorum,
    /// Who has approved so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<String>,
}

fn is_anyone(quorum: &Quorum) -> bool {
    *quorum == Quorum::ANYONE
}

impl Review {
    /// The scanner of the gate that asks, with its owner's rules.
    pub fn redactor(&self) -> &Redactor {
        &self.action.redactor
    }

    /// What a person must see to decide, as lines of plain text: the tool, the reasons and the
    /// whole arguments. Credentials and card numbers are [masked](Masker), with notes on the masks
    /// at the end, and invisible characters are shown.
    ///
    /// # Errors
    ///
    /// If the arguments are nested too deeply to mask.
    pub fn describe(&self) -> Result<String, Error> {
        let mut masker = Masker::new(self.redactor());
        let tool = masker.id(&self.action.get_tool().qualified_name(), None);
        let arguments = masker.value(&self.action.arguments_for_approvers())?;
        let arguments = format!("{arguments:#}");

        let mut description = format!("`{}` needs approval.\n", visible(&tool));
        let reasons = self.reasons.iter().map(String::as_str);
        for line in reasons.chain(arguments.lines()) {
            description.push_str("  ");
            description.push_str(&visible(line));
            description.push('\n');
        }
        // The agent's text is all indented, so it cannot pass for one of these lines.
        for note in masker.masks().notes() {
            description.push_str(&note);
            description.push('\n');
        }
        Ok(description)
    }

    pub(super) fn new(
        action: &Action,
        so_far: &Outcome,
        quorum: Quorum,
        consent: Option<&Consent>,
    ) -> Self {
        Self {
            quorum,
            approved_by: consent
                .map(|consent| consent.names.clone())
                .unwrap_or_default(),
            action: action.clone(),
            reasons: so_far.reasons().map(String::from).collect(),
            rules: so_far.rules().map(String::from).collect(),
            trace_id: so_far.service_trace_id().map(String::from),
        }
    }
}

/// A person's answer to a [`Review`].
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Approval {
    /// Run this action, once, if the local policies and the limits still allow it.
    Approve,
    /// Do not run it, and tell the agent this.
    Reject(String),
    /// Run it with this payload instead. The original stays blocked; see
    /// [`Blocked::take_edit`](crate::Blocked::take_edit).
    Edit(Value),
    /// Nobody could be asked, or nobody answered.
    Unanswered,
    /// An answer with the name of the person who gave it; see [`by`](Self::by).
    By(String, Box<Approval>),
}

/// An [`Approval`] without its name.
pub(super) enum Answer {
    Approve,
    Reject(String),
    Edit(Value),
    Unanswered,
}

impl Approval {
    /// Says who gave the answer, for the record: `Approval::Approve.by("ana")`.
    #[must_use]
    pub fn by(self, name: impl Into<String>) -> Self {
        Self::By(name.into(), Box::new(self))
    }

    /// The answer, and the name in a form that is fit for a record.
    pub(super) fn unwrap_name(self) -> (Answer, Option<String>) {
        match self {
            Self::Approve => (Answer::Approve, None),
            Self::Reject(message) => (Answer::Reject(message), None),
            Self::Edit(payload) => (Answer::Edit(payload), None),
            Self::Unanswered => (Answer::Unanswered, None),
            Self::By(name, approval) => {
                let (answer, _) = approval.unwrap_name();
                (answer, recorded_name(&name))
            }
        }
    }
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approve => f.write_str("Approve"),
            Self::Reject(_) => f.write_str("Reject(..)"),
            Self::Edit(_) => f.write_str("Edit(..)"),
            Self::Unanswered => f.write_str("Unanswered"),
            Self::By(_, approval) => write!(f, "By(.., {approval:?})"),
        }
    }
}

/// The reviews that people have seen and said yes to, and their names.
#[derive(Default)]
pub(super) struct Consent {
    /// Those of the action as it is now.
    reviews: Vec<Verdict>,
    /// Those of the action before its payload was edited.
    before_edit: Vec<Verdict>,
    pub people: People,
    /// The names of those who said yes to the payload as it is now.
    names: Vec<String>,
}

impl Consent {
    pub fn add<'a>(&mut self, reviews: impl Iterator<Item = &'a Verdict>, name: Option<&str>) {
        self.reviews.extend(reviews.cloned());
        self.people.has_approval = true;
        if let Some(name) = name {
            self.people
                .add_approval(name.to_owned(), jiff::Timestamp::now());
            self.names.push(name.to_owned());
        }
    }

    /// How many more people must say yes. For more than "anyone", only those with a name count.
    pub fn lacks(&self, quorum: Quorum, user: Option<&str>) -> u8 {
        if quorum == Quorum::ANYONE {
            return 0;
        }
        quorum.lacks(self.names.iter().map(String::as_str), user)
    }

    /// Forgets who approved the payload, which is about to be replaced.
    pub fn forget_names(&mut self) {
        self.names.clear();
    }

    /// Whether `review` asks for nothing that the people have not seen.
    pub fn covers(&self, review: &Verdict) -> bool {
        let has_same_rules = |seen: &Verdict| {
            seen.source() == review.source()
                && review
                    .rules()
                    .iter()
                    .all(|rule| seen.rules().contains(rule))
        };
        let has_same_reasons = |seen: &Verdict| {
            review
                .reasons()
                .iter()
                .all(|reason| seen.reasons().contains(reason))
        };
        // For one payload, a rule's id is enough: its wording may vary, as with what is left of a
        // limit.
        let has_ids = !review.rules().is_empty();
        let mut reviews = self.reviews.iter();
        let mut before_edit = self.before_edit.iter();
        reviews.any(|seen| has_same_rules(seen) && (has_ids || has_same_reasons(seen)))
            || before_edit.any(|seen| has_same_rules(seen) && has_same_reasons(seen))
    }
}

/// An approver's replacement for a payload, which is also their approval of exactly that. It can be
/// used once.
#[must_use = "pass it to `Gate::check_edited`"]
pub struct Edit {
    call: Identity,
    payload: Value,
    consent: Box<Consent>,
}

/// What an edit leaves as it was.
#[derive(PartialEq)]
struct Identity {
    tool: String,
    run: Option<String>,
    user: Option<String>,
    tenant: Option<String>,
}

impl Identity {
    fn of(action: &Action) -> Self {
        Self {
            tool: action.get_tool().qualified_name(),
            run: action.get_run().map(String::from),
            user: action.get_user().map(String::from),
            tenant: action.get_tenant().map(String::from),
        }
    }
}

impl Edit {
    pub(super) fn new(original: &Action, payload: Value, mut consent: Box<Consent>) -> Self {
        let mut seen = std::mem::take(&mut consent.reviews);
        consent.before_edit.append(&mut seen);
        Self {
            call: Identity::of(original),
            payload,
            consent,
        }
    }

    /// The payload that the approver wants instead.
    pub fn payload(&self) -> &Value {
        &self.payload
    }

    /// The approver's consent, if `action` is exactly what they asked for.
    pub(super) fn into_consent(self, action: &Action) -> Option<Box<Consent>> {
        let is_theirs = self.call == Identity::of(action) && self.payload == *action.get_payload();
        is_theirs.then_some(self.consent)
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").finish_non_exhaustive()
    }
}

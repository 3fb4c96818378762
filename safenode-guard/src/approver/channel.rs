//! An approver that hands each review to your own code.

use safenode_sdk::{Approval, Approver, Review};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

/// An approver for a web page or a chat bot, and the queue of reviews for it to show. At most
/// `capacity` wait in the queue; further calls wait for room. Dropping the queue, or a review,
/// blocks the calls concerned.
///
/// ```
/// # async fn demo(gate: safenode_sdk::Gate) {
/// let (approver, mut reviews) = safenode_guard::approver::channel(16);
/// let guard = safenode_guard::Guard::builder(gate).approver(approver).build();
/// while let Some(pending) = reviews.recv().await {
///     pending.reject("Nobody is on call."); // or keep it until a person clicks
/// }
/// # }
/// ```
pub fn channel(capacity: usize) -> (ChannelApprover, mpsc::Receiver<PendingReview>) {
    let (sender, receiver) = mpsc::channel(capacity.clamp(1, 1 << 20));
    (ChannelApprover(sender), receiver)
}

/// The sending half of [`channel`].
#[derive(Clone, Debug)]
pub struct ChannelApprover(mpsc::Sender<PendingReview>);

impl Approver for ChannelApprover {
    async fn review(&self, review: Review) -> Approval {
        let (answer, answered) = oneshot::channel();
        // If the queue is gone, the review is dropped with the error, and that is the answer.
        let pending = PendingReview {
            review,
            answer,
            name: None,
        };
        let _ = self.0.send(pending).await;
        answered.await.unwrap_or(Approval::Unanswered)
    }
}

/// A call that waits for a person. It can be answered once.
pub struct PendingReview {
    review: Review,
    answer: oneshot::Sender<Approval>,
    name: Option<String>,
}

impl PendingReview {
    /// What to show.
    pub fn review(&self) -> &Review {
        &self.review
    }

    /// Whether the call has timed out or been cancelled, so that an answer would change nothing.
    pub fn is_expired(&self) -> bool {
        self.answer.is_closed()
    }

    /// Says who answers, for the record: `pending.by("ana").approve()`.
    #[must_use]
    pub fn by(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Lets the call run.
    pub fn approve(self) {
        self.send(Approval::Approve);
    }

    /// Blocks the call, and tells the model why.
    pub fn reject(self, message: impl Into<String>) {
        self.send(Approval::Reject(message.into()));
    }

    /// Lets the call run with these arguments instead, once they have been checked.
    pub fn edit(self, arguments: Value) {
        self.send(Approval::Edit(arguments));
    }

    fn send(self, mut approval: Approval) {
        if let Some(name) = self.name {
            approval = approval.by(name);
        }
        // The call may have timed out, and then nobody is waiting.
        let _ = self.answer.send(approval);
    }
}

impl std::fmt::Debug for PendingReview {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingReview")
            .field("review", &self.review)
            .finish_non_exhaustive()
    }
}

//! The console's settings, and the router that they describe.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use safenode_sdk::ConfigError;
use safenode_sdk::approvals::Approvals;
use safenode_sdk::log::StoreReader;
use safenode_sdk::store::Store;

use crate::decisions::{Decisions, Source};
use crate::site::{self, PublicUrl};
use crate::store::DynStore;
use crate::{api, pages};

const LARGEST_BODY: usize = 64 << 10;

/// The pages and the JSON API for one store.
///
/// ```
/// use safenode_console::Console;
/// use safenode_sdk::store::MemoryStore;
///
/// let app: axum::Router = Console::new(MemoryStore::new()).log_file("decisions.jsonl").router();
/// ```
pub struct Console(App);

/// What every handler shares.
pub(crate) struct App {
    pub store: Arc<dyn DynStore>,
    pub approvals: Approvals,
    pub decisions: Arc<Decisions>,
    pub public_url: Option<PublicUrl>,
    pub has_own_login: bool,
}

impl Console {
    /// A console for the requests, limits and [decisions](safenode_sdk::log::StoreLog) in `store`.
    /// People sign in with their [tokens](Approvals::add_approver).
    pub fn new(store: impl Store) -> Self {
        let store = Arc::new(store);
        let reader = StoreReader::new(Arc::clone(&store));
        Self(App {
            approvals: Approvals::new(Arc::clone(&store)),
            decisions: Decisions::new(Source::Store(reader)),
            store,
            public_url: None,
            has_own_login: true,
        })
    }

    /// Shows the decisions in this log file, in place of those in the store. The file is followed
    /// as it grows or is rotated, and need not exist yet.
    #[must_use]
    pub fn log_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.decisions = Decisions::new(Source::file(path.into()));
        self
    }

    /// The address that people open, with any prefix. Without it, only requests for a loopback
    /// host are answered.
    ///
    /// # Errors
    ///
    /// If it is not an http or https URL, or has a user, a query or a fragment.
    pub fn public_url(mut self, url: &str) -> Result<Self, ConfigError> {
        self.0.public_url = Some(PublicUrl::parse(url)?);
        Ok(self)
    }

    /// Leaves the login to your service, whose middleware adds an [`Approver`](crate::Approver) to
    /// each request. A request without one is refused, and tokens are not taken.
    #[must_use]
    pub fn behind_login(mut self) -> Self {
        self.0.has_own_login = false;
        self
    }

    /// The router, to serve as it is or to nest under any prefix.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let app = Arc::new(self.0);
        app.decisions.follow();
        pages::routes(app.has_own_login)
            .merge(api::routes())
            .route_layer(DefaultBodyLimit::max(LARGEST_BODY))
            .route_layer(from_fn_with_state(Arc::clone(&app), site::guard))
            .with_state(app)
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console").finish_non_exhaustive()
    }
}

//! Who is asking.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use crate::console::App;
use crate::failure::Failure;
use crate::session;
use crate::site::{Base, bearer_token};

/// The person that your service has signed in, for a console that is
/// [behind its login](crate::Console::behind_login). Add one only for people who may approve.
///
/// ```
/// use axum::{Router, extract::Request, middleware::map_request};
/// use safenode_console::{Approver, Console};
///
/// # #[derive(Clone)] struct User { email: String, is_staff: bool }
/// # let store = safenode_sdk::store::MemoryStore::new();
/// async fn name_the_approver(mut request: Request) -> Request {
///     if let Some(user) = request.extensions().get::<User>()
///         && user.is_staff
///     {
///         let approver = Approver::new(&user.email);
///         request.extensions_mut().insert(approver);
///     }
///     request
/// }
///
/// let console = Console::new(store).behind_login().router();
/// let app: Router = Router::new().nest("/agents", console.layer(map_request(name_the_approver)));
/// ```
#[derive(Clone, Debug)]
pub struct Approver(String);

impl Approver {
    /// The person whose answers are recorded under `name`. For rules with `others_only`, it must be
    /// the `user_id` that their own calls have.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }
}

/// Someone who is signed in. A handler that takes one serves nobody else.
pub(crate) struct Visitor {
    pub name: String,
    pub base: Base,
    pub can_sign_out: bool,
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let name = if app.has_own_login {
            token_holder(parts, app).await?
        } else {
            named_by_service(parts)?
        };
        Ok(Self {
            name,
            base: parts.extensions.get().cloned().unwrap_or_default(),
            can_sign_out: app.has_own_login,
        })
    }
}

async fn token_holder(parts: &Parts, app: &App) -> Result<String, Failure> {
    let name = match bearer_token(&parts.headers) {
        Some(token) => app.approvals.approver_with(token).await?,
        None => session::owner(app, &parts.headers).await?,
    };
    name.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "an approver's token is needed"))
}

fn named_by_service(parts: &Parts) -> Result<String, Failure> {
    match parts.extensions.get() {
        Some(Approver(name)) if !name.trim().is_empty() => Ok(name.clone()),
        _ => Err(Failure::new(
            StatusCode::FORBIDDEN,
            "you are not signed in as an approver",
        )),
    }
}

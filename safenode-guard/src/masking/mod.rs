//! Keeps sensitive values in tool results from the model, and gives them back to chosen tools.
//!
//! A result takes three steps: `find` scans it, the run's `table` gives each new value a
//! placeholder, and `mask` puts those in. With a key, `sealed` stores the table before the third.

mod call;
mod columns;
mod fields;
mod find;
mod json_text;
mod key;
mod layout;
mod mask;
mod names;
mod placeholder;
mod restore;
mod rewrite;
mod sealed;
mod seeker;
mod table;
#[cfg(test)]
mod tests;
mod vault;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::store::DEFAULT_IDLE_TIME;
use safenode_sdk::{Action, Detail, Error, Gate, Results};
use serde_json::Value;

pub(crate) use self::call::MaskedCall;
pub(crate) use self::find::Findings;
pub use self::key::SealKey;
pub(crate) use self::layout::Layout;
use self::sealed::Sealed;
use self::vault::Vault;

const LONGEST_IDLE_TIME: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// Masks results and restores arguments as a gate's policies say, for code that relays MCP itself.
/// A [`Guard`](crate::Guard) does all of this on its own. Clones share their placeholders.
///
/// Without a [key](Self::sealed_with), every future here is ready at once.
///
/// ```
/// use safenode_guard::Masking;
/// use safenode_sdk::redact::Kind;
/// use safenode_sdk::{Action, Gate, Results};
/// use serde_json::json;
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let results = Results::new().mask([Kind::Email]).restore("send_email", [Kind::Email]);
/// let masking = Masking::new(&Gate::new(results));
///
/// let mut result = json!({ "structuredContent": { "to": "ana@example.org" } });
/// masking.mask_mcp(&Action::new("get_customer").session_id("r1"), &mut result).await?;
/// assert!(!result.to_string().contains("ana@"));
///
/// let send = Action::new("send_email").session_id("r1").payload(&result["structuredContent"]);
/// let restored = masking.restore(&send).await?.unwrap();
/// assert_eq!(restored.get_payload()["to"], "ana@example.org");
/// # Ok::<(), safenode_sdk::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Masking {
    gate: Gate,
    key: Option<SealKey>,
    idle_time: Duration,
    vault: Arc<Vault>,
    /// The gate's scanner with the patterns for IP addresses, which take a while to compile.
    with_addresses: Arc<OnceLock<Redactor>>,
}

impl Masking {
    /// Follows the [`Results`] of `gate`'s policies.
    pub fn new(gate: &Gate) -> Self {
        Self {
            gate: gate.clone(),
            key: None,
            idle_time: DEFAULT_IDLE_TIME,
            vault: Arc::default(),
            with_addresses: Arc::default(),
        }
    }

    /// Seals the values in the gate's store, so that any replica with this key can restore them.
    /// It starts with no placeholders in memory.
    #[must_use]
    pub fn sealed_with(mut self, key: SealKey) -> Self {
        self.key = Some(key);
        self.vault = Arc::default();
        self
    }

    /// How long a run may go without a call before its values are forgotten. It is 7 days by
    /// default.
    #[must_use]
    pub fn idle_time(mut self, time: Duration) -> Self {
        self.idle_time = time.min(LONGEST_IDLE_TIME);
        self
    }

    /// Whether the other methods may have anything to do for this action: a policy asks for
    /// masking, or one did earlier in the run.
    pub fn applies(&self, action: &Action) -> bool {
        self.begin(&self.gate.with_context(action)).is_some()
    }

    /// The action to check and to run, with its placeholders restored, or `None` if it has none.
    /// The gate keeps the restored values out of its messages and records, and from services.
    ///
    /// # Errors
    ///
    /// If the call must be blocked. Give the error to [`Gate::refuse_for`].
    pub async fn restore(&self, action: &Action) -> Result<Option<Action>, Error> {
        let in_context = self.gate.with_context(action);
        let Some(mut call) = self.begin(&in_context) else {
            return Ok(None);
        };
        let Some(payload) = self.substitute(&mut call, action.get_payload()).await? else {
            self.vet(&mut call, &in_context).await?;
            return Ok(None);
        };
        let restored = self.gate.add_context(action.clone().payload_json(payload));
        self.vet(&mut call, &restored).await?;
        Ok(Some(call.hide_in(restored)))
    }

    /// Checks what a client gives a server that asked it for input, such as the model's answer to
    /// a request for sampling. Nothing is restored there, so it must hold no placeholder.
    ///
    /// # Errors
    ///
    /// If `input` must not reach the server, which might write it over a real value.
    pub fn vet_input(&self, action: &Action, input: &Value) -> Result<(), Error> {
        let Some(call) = self.begin(&self.gate.with_context(action)) else {
            return Ok(());
        };
        if restore::first_placeholder(input, &call.results)?.is_some() {
            let why = "the input for the server holds the placeholder of a masked value";
            return Err(Error::InvalidAction(Detail::new(why)));
        }
        Ok(())
    }

    /// Masks an MCP result, a JSON-RPC error object or a notification's params, in `action`'s run.
    /// It says whether it changed anything.
    ///
    /// # Errors
    ///
    /// If `value` must be withheld.
    pub async fn mask_mcp(&self, action: &Action, value: &mut Value) -> Result<bool, Error> {
        let Some(mut call) = self.begin(&self.gate.with_context(action)) else {
            return Ok(false);
        };
        let findings = self.find(&call, Layout::Mcp, value)?;
        self.agree(&mut call, Some(&findings)).await?;
        self.mask(&call, &findings, Layout::Mcp, value)
    }

    /// Forgets a run's values, so that its placeholders block from now on.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if they are sealed in a store that does not answer.
    pub async fn end_run(&self, run: &str) -> Result<(), Error> {
        self.vault.remove(run);
        match self.sealed(run) {
            Some(sealed) => sealed.delete().await,
            None => Ok(()),
        }
    }

    fn begin(&self, action: &Action) -> Option<MaskedCall> {
        let results = self.gate.results(action);
        let run = action.get_run();
        if results.is_none() && !self.has_masked(run.as_deref()?) {
            return None;
        }
        let mut call = MaskedCall::new(run.map(Arc::from));
        call.follow(results);
        Some(call)
    }

    fn sealed<'a>(&'a self, run: &'a str) -> Option<Sealed<'a>> {
        Some(Sealed {
            gate: &self.gate,
            key: self.key.as_ref()?,
            run,
            idle_time: self.idle_time,
        })
    }

    /// A kind that is not masked must not be found, or it could overlap and hide one that is.
    fn scanner_for(&self, results: &Results) -> Redactor {
        let mut scanner = self.gate.redactor();
        if results.masks(Kind::IpAddress) {
            let with_addresses = || scanner.to_builder().ip_addresses().build();
            scanner = self.with_addresses.get_or_init(with_addresses);
        }
        scanner.narrowed_to(|kind| results.masks(kind))
    }
}

impl fmt::Debug for Masking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masking")
            .field("is_sealed", &self.key.is_some())
            .finish_non_exhaustive()
    }
}

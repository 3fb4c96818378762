//! Our own policy format: rules on arguments, in TOML.

mod builder;
mod cases;
mod index;
mod judge;
mod limit;
mod lint;
mod load;
mod results;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use safenode_sdk::approvals::Quorum;
use safenode_sdk::{
    Action, ConfigError, Decision, Error, Glob, Policy, PolicyDigest, Results, Tool, ToolList,
    Verdict,
};

pub use self::builder::{Limit, Rule, TomlPolicyBuilder};
use self::cases::Case;
pub use self::cases::{TestReport, TestResult};
use self::index::Index;
use self::limit::Counter;
use self::results::LoadedResults;
use crate::Lint;
use crate::condition::Expression;
use crate::node::{self, Node};
use crate::report::Report;
use crate::source::{File, Source};
use crate::tools::ToolRules;
use crate::workspace::{self, Surroundings};

/// A policy with rules on arguments. A rule that cannot be evaluated denies, so a call cannot get
/// past "over 500" by leaving its amount out.
///
/// ```
/// use safenode_local::TomlPolicy;
/// use safenode_sdk::{Action, Decision};
/// use serde_json::json;
///
/// let policy = TomlPolicy::from_toml(
///     r#"
///     version = 1
///
///     [[rule]]
///     id = "refund-cap"
///     tools = ["issue_refund"]
///     when = "args.amount > 500"
///     then = "deny"
///     "#,
/// )?;
/// let refund = |arguments| policy.evaluate(&Action::new("issue_refund").payload(arguments));
/// assert_eq!(refund(json!({ "amount": 40 }))?.decision(), Decision::Allow);
/// assert_eq!(refund(json!({ "amount": 900 }))?.decision(), Decision::Deny);
/// assert_eq!(refund(json!({}))?.decision(), Decision::Deny);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TomlPolicy {
    loaded: Arc<Loaded>,
    pub(crate) surroundings: Arc<Surroundings>,
    /// The tenant whose own file this is, whose limits then count apart from every other file's.
    pub(crate) tenant: Option<Arc<str>>,
    explains: bool,
    /// Stands in for the clock, in the policy's own tests.
    now: Option<Timestamp>,
}

#[derive(Debug)]
struct Loaded {
    default: Decision,
    tools: ToolRules,
    workspace: Option<workspace::Settings>,
    rules: Vec<LoadedRule>,
    /// Finds a tool's rules.
    index: Index,
    /// Whether any rule reads the run's history.
    reads_history: bool,
    /// The tools whose success a rule asks about.
    awaited_successes: Vec<Glob>,
    approval_lifetime: Option<Duration>,
    results: Option<LoadedResults>,
    cases: Vec<Case>,
    digest: PolicyDigest,
}

/// A `[[rule]]` or a `[[limit]]`.
#[derive(Debug)]
struct LoadedRule {
    id: String,
    tools: Vec<Glob>,
    when: Option<Expression>,
    effect: Effect,
}

/// What a rule does when it matches.
#[derive(Debug, Default)]
struct Effect {
    /// `None` for a limit, and for a rule that only labels.
    then: Option<Decision>,
    message: Option<String>,
    label: Option<String>,
    quorum: Quorum,
    counter: Option<Counter>,
}

impl LoadedRule {
    /// A rule that permits names fewer spellings of a tool than one that restricts.
    fn names(&self, tool: Tool<'_>) -> bool {
        if self.effect.then == Some(Decision::Allow) {
            self.tools
                .iter()
                .any(|pattern| tool.is_admitted_by(pattern))
        } else {
            tool.first_match(&self.tools).is_some()
        }
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let counted = self.effect.counter.iter().flat_map(Counter::expressions);
        self.when.iter().chain(counted)
    }

    /// What the file calls it.
    fn kind(&self) -> &'static str {
        if self.effect.counter.is_some() {
            "limit"
        } else {
            "rule"
        }
    }

    fn reads_history(&self) -> bool {
        self.expressions().any(Expression::reads_history)
    }
}

impl Loaded {
    /// The rules that name this tool, in the file's order.
    fn rules_for(&self, tool: Tool<'_>) -> impl Iterator<Item = &LoadedRule> {
        let candidates = self.index.candidates(tool).into_iter();
        candidates
            .filter_map(|place| self.rules.get(place))
            .filter(move |rule| rule.names(tool))
    }
}

impl TomlPolicy {
    /// Starts a policy in Rust. It allows by default, and has the built-in checks.
    pub fn builder() -> TomlPolicyBuilder {
        TomlPolicyBuilder::default()
    }

    /// Reads a policy's text. To read a file, use [`PolicyFile::load`](crate::PolicyFile::load).
    ///
    /// # Errors
    ///
    /// If the text is not TOML, or has an unknown field, name or function, or an id twice. The
    /// error shows the line.
    pub fn from_toml(text: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        Self::from_file("policy", text.as_ref())
    }

    pub(crate) fn from_file(name: &str, bytes: &[u8]) -> Result<Self, ConfigError> {
        let text = node::decode(bytes)
            .map_err(|error| ConfigError::new(format_args!("{name}: {error}")))?;
        // TOML keeps a file's own line ends in a text of several lines.
        let text = text.replace("\r\n", "\n");
        let source = Source::parse(File { name, text: &text })?;
        let value = source.root().to_json()?;
        Self::from_node(
            &Node::marked(&value, source.root()),
            PolicyDigest::of(bytes),
        )
    }

    fn from_node(root: &Node<'_>, digest: PolicyDigest) -> Result<Self, ConfigError> {
        Ok(Self {
            loaded: Arc::new(load::policy(root, digest)?),
            surroundings: Arc::default(),
            tenant: None,
            explains: false,
            now: None,
        })
    }

    /// The verdict on `action`, without a gate. Only a gate knows a run's history, so here a rule
    /// that reads it denies.
    ///
    /// # Errors
    ///
    /// If the action is [invalid](Action::validate).
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate_reported(action, &Report::default())
    }

    pub(crate) fn evaluate_reported(
        &self,
        action: &Action,
        report: &Report,
    ) -> Result<Verdict, Error> {
        action.validate()?;
        judge::judge(self, action, report)
    }

    /// The same policy, whose verdicts say what each rule for the tool came to. That is their
    /// [evidence](Verdict::evidence): `{"explanation": [{"rule": …, "result": …}]}`.
    #[must_use]
    pub fn explaining(mut self) -> Self {
        self.explains = true;
        self
    }

    /// The same policy, for which this folder is the workspace of every call. Without it,
    /// [`[workspace]`](crate::Workspace) takes the call's `context.workspace` or `context.cwd`.
    #[must_use]
    pub fn in_workspace(mut self, folder: impl AsRef<Path>) -> Self {
        Arc::make_mut(&mut self.surroundings).set_folder(folder.as_ref());
        self
    }

    /// The same policy, under whose [`[workspace]`](crate::Workspace) an agent needs a person to
    /// change this file of the gate's, such as its store or its log. A policy that is loaded from
    /// a file already protects that one.
    #[must_use]
    pub fn protecting(mut self, file: impl AsRef<Path>) -> Self {
        Arc::make_mut(&mut self.surroundings).protect(file.as_ref());
        self
    }

    /// Runs the file's own `[[test]]` tables, each on a new memory store.
    ///
    /// ```no_run
    /// use safenode_local::TomlPolicy;
    ///
    /// let report = TomlPolicy::from_toml(std::fs::read("policy.toml")?)?.test();
    /// assert!(report.has_passed(), "{report}");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn test(&self) -> TestReport {
        cases::run(self)
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        lint::check(&self.loaded, None)
    }

    /// [`lint`](Self::lint), which also checks each rule against the schemas of these tools.
    pub fn lint_with_tools(&self, tools: &ToolList) -> Vec<Lint> {
        lint::check(&self.loaded, Some(tools))
    }
}

impl Policy for TomlPolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }

    fn results(&self, _: &Action) -> Option<Results> {
        let loaded = self.loaded.results.as_ref()?;
        Some(loaded.results.clone())
    }

    fn notes_success(&self, action: &Action) -> bool {
        let tool = action.get_tool();
        let mut awaited = self.loaded.awaited_successes.iter();
        awaited.any(|pattern| tool.is_admitted_by(pattern))
    }

    fn never_permits(&self, action: &Action) -> bool {
        let tool = action.get_tool();
        let mut may_be_allowed = self.loaded.default != Decision::Deny;
        for rule in self.loaded.rules_for(tool) {
            match rule.effect.then {
                Some(Decision::Deny) if rule.when.is_none() => return true,
                Some(Decision::Allow) => may_be_allowed = true,
                _ => {}
            }
        }
        !may_be_allowed || self.loaded.tools.never_permits(tool)
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.loaded.reads_history && {
            let mut rules = self.loaded.rules_for(action.get_tool());
            rules.any(LoadedRule::reads_history)
        }
    }
}

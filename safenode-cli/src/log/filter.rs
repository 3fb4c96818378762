//! Which of a log's records to show.

use jiff::Timestamp;
use safenode_sdk::log::{Record, logged_id};
use safenode_sdk::{Decision, Glob};

use crate::time;

#[derive(clap::Args)]
pub struct Filter {
    /// Only these decisions; `error` is where no policy gave one
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = ["allow", "warn", "review", "deny", "error"])]
    decision: Vec<String>,
    /// Only what was blocked or withheld, or in observe mode would have been
    #[arg(long)]
    pub blocked: bool,
    /// Only the tools or actions that match
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    tool: Vec<Glob>,
    /// Only the decisions in which this rule or limit fired
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Only this run, by its session id
    #[arg(long, value_name = "ID", value_parser = WantedId::parse)]
    run: Option<WantedId>,
    /// Only this user
    #[arg(long, value_name = "ID", value_parser = WantedId::parse)]
    user: Option<WantedId>,
    /// Only this tenant
    #[arg(long, value_name = "ID", value_parser = WantedId::parse)]
    tenant: Option<WantedId>,
    /// Only from this time on: 2027-01-31, 2027-01-31T09:00 (UTC unless it has an offset), or 2h
    /// for two hours ago
    #[arg(long, value_name = "TIME", value_parser = time::moment)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time::moment)]
    until: Option<Timestamp>,
    /// Only the decision with this trace id, or this id of its own
    #[arg(long, value_name = "ID", visible_alias = "trace")]
    trace_id: Option<String>,
}

fn glob(text: &str) -> anyhow::Result<Glob> {
    Ok(Glob::new(text))
}

/// An id, which may be given as it is or as the log shows it.
#[derive(Clone)]
struct WantedId {
    given: String,
    logged: String,
}

impl WantedId {
    fn parse(text: &str) -> anyhow::Result<Self> {
        Ok(Self {
            given: text.to_owned(),
            logged: logged_id(text),
        })
    }
}

fn has_id(wanted: Option<&WantedId>, id: Option<&String>) -> bool {
    wanted.is_none_or(|wanted| id == Some(&wanted.given) || id == Some(&wanted.logged))
}

impl Filter {
    /// Whether the record passes every filter but `--blocked`, which its ending may yet pass.
    pub fn is_about(&self, record: &Record) -> bool {
        self.has_decision(record)
            && self.has_tool(record)
            && self
                .rule
                .as_ref()
                .is_none_or(|rule| record.rules.contains(rule))
            && has_id(self.run.as_ref(), record.run.as_ref())
            && has_id(self.user.as_ref(), record.user.as_ref())
            && has_id(self.tenant.as_ref(), record.tenant.as_ref())
            && (self.trace_id.is_none()
                || self.trace_id == record.trace_id
                || self.trace_id == record.id)
            && self.is_in_time(record)
    }

    fn has_decision(&self, record: &Record) -> bool {
        let decision = record.decision.map_or("error", Decision::name);
        self.decision.is_empty()
            || self
                .decision
                .iter()
                .any(|wanted| wanted.eq_ignore_ascii_case(decision))
    }

    fn has_tool(&self, record: &Record) -> bool {
        self.tool.is_empty()
            || record.get_tool().first_match(&self.tool).is_some()
            || self
                .tool
                .iter()
                .any(|pattern| pattern.matches(&record.action))
    }

    fn is_in_time(&self, record: &Record) -> bool {
        if self.since.is_none() && self.until.is_none() {
            return true;
        }
        let Ok(time) = record.time.parse::<Timestamp>() else {
            return false;
        };
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

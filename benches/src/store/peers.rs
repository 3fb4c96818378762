//! Other ways to keep a durable budget.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use dogwood_language::{Event, Value};
use dogwood_local_engine::{DurableError, DurableTemporalEngine, Outcome};
use tempfile::TempDir;
use tokio_postgres::{Client, NoTls, Statement};

use super::{AMOUNT, BUDGET, IN_FLIGHT, MANY_KEYS};

/// The least that an exact budget needs. It has no window, and is not safe to repeat.
fn bare_update() -> String {
    format!(
        "update budgets set used = used + {AMOUNT} where id = $1 and used + {AMOUNT} <= {BUDGET}"
    )
}

fn bare_table() -> String {
    format!(
        "create table budgets (id integer primary key, used bigint not null);
         with recursive ids (id) as (
             select 0 union all select id + 1 from ids where id + 1 < {MANY_KEYS})
         insert into budgets select id, 0 from ids"
    )
}

pub struct BareSqlite {
    db: rusqlite::Connection,
    update: String,
    _folder: TempDir,
}

impl BareSqlite {
    pub fn create() -> Result<Self> {
        let folder = TempDir::new()?;
        let db = rusqlite::Connection::open(folder.path().join("bare.db"))?;
        db.execute_batch("pragma journal_mode = wal; pragma synchronous = full")?;
        db.execute_batch(&bare_table())?;
        Ok(Self {
            db,
            update: bare_update(),
            _folder: folder,
        })
    }

    pub fn spend(&self, key: usize) -> Result<()> {
        let changed = self
            .db
            .prepare_cached(&self.update)?
            .execute([key as i64])?;
        ensure!(changed == 1, "the bare transaction took nothing");
        Ok(())
    }
}

pub struct BarePostgres(Vec<(Client, Statement)>);

impl BarePostgres {
    pub async fn connect(url: &str) -> Result<Arc<Self>> {
        let mut connections = Vec::new();
        for caller in 0..IN_FLIGHT {
            let (client, socket) = tokio_postgres::connect(url, NoTls).await?;
            tokio::spawn(socket);
            if caller == 0 {
                let sql = format!(
                    "drop table if exists budgets; {}; analyze budgets",
                    bare_table()
                );
                client.batch_execute(&sql).await?;
            }
            let statement = client.prepare(&bare_update()).await?;
            connections.push((client, statement));
        }
        Ok(Arc::new(Self(connections)))
    }

    pub async fn spend(self: Arc<Self>, caller: usize, key: usize) -> Result<()> {
        let (client, statement) = &self.0[caller];
        let changed = client.execute(statement, &[&(key as i32)]).await?;
        ensure!(changed == 1, "the bare UPDATE took nothing");
        Ok(())
    }
}

const DOGWOOD_SCHEMA: &str = r#"
namespace Shop {
  type RefundInput = { user: String, amount: Long };
  entity Agent;
  entity Till;
  action "Refund" appliesTo {
    principal: [Agent], resource: [Till], context: { input: RefundInput }
  };
}"#;

/// The same rule as ours: a user's refunds in 24 hours add up to no more than the budget.
const DOGWOOD_POLICY: &str = r#"
permit (principal, action == Shop::Action::"Refund", resource)
when temporal {
  exists (total: Long). ((sum a for (a: Long), (t: Timepoint). where (
    formerly within 24h (
      Shop::Action::"Refund"::request{ input.user: context.input.user, input.amount: a } && tp(t))
  )) == total && total <= BUDGET)
};"#;

const EVENTS_BETWEEN_SNAPSHOTS: u64 = 10_000;

pub struct Dogwood {
    engine: DurableTemporalEngine,
    _folder: TempDir,
}

impl Dogwood {
    pub fn create() -> Result<Self> {
        let folder = TempDir::new()?;
        let path = folder.path().join("dogwood.redb");
        let mut engine =
            DurableTemporalEngine::open(path, EVENTS_BETWEEN_SNAPSHOTS).map_err(refused)?;
        let policy = DOGWOOD_POLICY.replace("BUDGET", &BUDGET.to_string());
        engine
            .install(&policy, DOGWOOD_SCHEMA, None, None)
            .map_err(refused)?;
        let mut dogwood = Self {
            engine,
            _folder: folder,
        };
        ensure!(dogwood.allows("probe", BUDGET)?, "Dogwood denied a call");
        dogwood.allows("probe", 1)?;
        ensure!(!dogwood.allows("probe", 1)?, "Dogwood keeps no budget");
        Ok(dogwood)
    }

    pub fn spend(&mut self, key: usize) -> Result<()> {
        ensure!(
            self.allows(&key.to_string(), AMOUNT)?,
            "Dogwood denied a call"
        );
        Ok(())
    }

    fn allows(&mut self, user: &str, amount: i64) -> Result<bool> {
        let mut event = Event::builder("Shop::Action::Refund", "request")
            .principal(r#"Shop::Agent::"desk""#)
            .resource(r#"Shop::Till::"main""#);
        for (name, value) in [
            ("user", Value::String(user.into())),
            ("amount", Value::Int(amount)),
        ] {
            event = event
                .field("input", name, value.clone())
                .request_context("input", name, value);
        }
        let outcome = self.engine.submit(event).map_err(refused)?.outcome;
        Ok(matches!(outcome, Outcome::Decision(verdict) if verdict.allowed()))
    }
}

fn refused(error: DurableError) -> anyhow::Error {
    anyhow!("Dogwood: {error:?}")
}

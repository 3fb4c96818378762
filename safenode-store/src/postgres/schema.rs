//! Brings the tables and functions up to date.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient};

use super::fault::Fault;
use crate::durable::missing_steps;

/// The schema's version is how many of these have been run. Add to the end, and never edit one.
const MIGRATIONS: &[&str] = &[concat!(
    include_str!("sql/1_tables.sql"),
    include_str!("sql/1_counts.sql"),
    include_str!("sql/1_documents.sql"),
    include_str!("sql/1_batches.sql"),
)];

pub(super) const VERSION: i32 = MIGRATIONS.len() as i32;

/// Creates or upgrades the schema if it must. If it need not, this needs no right to create.
pub(super) async fn prepare(
    client: &mut Client,
    schema: &str,
    may_be_empty: bool,
) -> Result<(), Fault> {
    let version = read_version(client, schema).await?;
    if version.is_none() && !may_be_empty {
        let why = "its tables went while in use; restore them, or restart this program";
        return Err(why.to_owned().into());
    }
    if missing_steps(MIGRATIONS, version.unwrap_or(0))?.is_empty() {
        return Ok(());
    }

    let transaction = client.transaction().await?;
    let take_turn = format!(
        r#"set local lock_timeout = 3000;
           set local idle_in_transaction_session_timeout = 10000;
           select pg_advisory_xact_lock(hashtext('safenode-store'), hashtext('{schema}'));
           do $$ begin
               if not exists (select from pg_namespace where nspname = '{schema}') then
                   create schema "{schema}";
               end if;
           end $$;
           set local search_path = "{schema}", pg_temp"#
    );
    transaction.batch_execute(&take_turn).await?;
    // Another process may have been first.
    let version = read_version(&transaction, schema).await?;
    if version.is_none() {
        let create = "create table store_version (version integer primary key);
                      insert into store_version values (0)";
        transaction.batch_execute(create).await?;
    }
    for step in missing_steps(MIGRATIONS, version.unwrap_or(0))? {
        transaction.batch_execute(step).await?;
    }
    let note = format!("update store_version set version = {VERSION}");
    transaction.batch_execute(&note).await?;
    Ok(transaction.commit().await?)
}

async fn read_version(client: &impl GenericClient, schema: &str) -> Result<Option<i32>, Fault> {
    let find = "select from pg_tables where schemaname = $1 and tablename = 'store_version'";
    if client
        .query_typed(find, &[(&schema, Type::TEXT)])
        .await?
        .is_empty()
    {
        return Ok(None);
    }
    let read = format!(r#"select max(version) from "{schema}".store_version"#);
    let row = client.query_typed_one(&read, &[]).await?;
    Ok(Some(row.try_get(0)?))
}

//! Lists what each count has used.

use safenode_sdk::store::count::Micros;
use safenode_sdk::store::{LimitUse, Window};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::fault::Fault;
use super::wire::amount;
use crate::durable::rows::Description;

pub(super) async fn read(
    client: &Client,
    schema: &str,
    now: Micros,
) -> Result<Vec<LimitUse>, Fault> {
    let sql = format!(
        r#"select distinct time_window from "{schema}".counts where time_window is not null"#
    );
    let mut windows = Vec::new();
    let mut starts = Vec::new();
    for row in client.query_typed(&sql, &[]).await? {
        let text: String = row.try_get(0)?;
        starts.push(window(&text)?.start(now));
        windows.push(text);
    }

    let sql = format!(
        r#"select limit_name, key, run is not null as is_per_run, observed, max::text,
               time_window, used::text
           from "{schema}".counts
           left join "{schema}".runs on runs.id = run
           left join unnest($1, $2) as windows (time_window, start) using (time_window)
           cross join lateral (
               select total - coalesce((
                   select total from "{schema}".slots
                   where count = counts.id and at < start order by at desc limit 1), 0)
               offset 0
           ) as sums (used)
           where (run is null or expires_at > {now}) and last_at >= coalesce(start, 0)
               and used > 0"#
    );
    let parameters = [
        (&windows as _, Type::TEXT_ARRAY),
        (&starts as _, Type::INT8_ARRAY),
    ];
    let rows = client.query_typed(&sql, &parameters).await?;
    rows.iter().map(limit_use).collect()
}

fn limit_use(row: &Row) -> Result<LimitUse, Fault> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let key: Option<&[u8]> = row.try_get("key")?;
    let max: Option<&str> = row.try_get("max")?;
    let time_window: Option<&str> = row.try_get("time_window")?;
    let description = Description {
        limit: text(row.try_get("limit_name")?),
        key: key.map(text),
        is_per_run: row.try_get("is_per_run")?,
        observed: row.try_get("observed")?,
        max: max.map(amount).transpose()?,
        window: time_window.map(window).transpose()?,
    };
    Ok(description.with_used(amount(row.try_get("used")?)?))
}

fn window(text: &str) -> Result<Window, Fault> {
    text.parse().map_err(Fault::unreadable)
}

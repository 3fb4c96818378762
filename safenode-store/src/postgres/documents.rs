//! Reads documents.

use safenode_sdk::Id;
use safenode_sdk::store::{Document, Keys, Selection};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::fault::Fault;
use super::schema::VERSION;
use crate::durable::Answer;

pub(super) async fn read(
    client: &Client,
    schema: &str,
    selection: &Selection,
) -> Result<Answer, Fault> {
    let mut these: Option<Vec<&[u8]>> = None;
    let mut after = None;
    let mut limit = None;
    match &selection.keys {
        Keys::These(keys) => these = Some(keys.iter().map(String::as_bytes).collect()),
        Keys::After { key, most } => {
            after = Some(key.as_bytes());
            limit = i64::try_from(*most).ok();
        }
    }
    let sql = format!(r#"select * from "{schema}".read_documents({VERSION}, $1, $2, $3, $4)"#);
    let parameters = [
        (&selection.shelf.as_bytes() as _, Type::BYTEA),
        (&these as _, Type::BYTEA_ARRAY),
        (&after as _, Type::BYTEA),
        (&limit as _, Type::INT8),
    ];
    let rows = client.query_typed(&sql, &parameters).await?;
    let Some((first, rest)) = rows.split_first() else {
        return Err(Fault::unreadable("a row is missing"));
    };
    Ok(Answer::Documents {
        now: first.try_get("moment")?,
        found: rest.iter().map(document).collect::<Result<_, _>>()?,
    })
}

fn document(row: &Row) -> Result<Document, Fault> {
    let text = |column| String::from_utf8(row.try_get(column)?).map_err(Fault::unreadable);
    let version: &[u8] = row.try_get("version")?;
    let version = version.try_into().map_err(Fault::unreadable)?;
    Ok(Document {
        key: text("key")?,
        version: Id::from_u128(u128::from_be_bytes(version)),
        body: text("body")?,
    })
}

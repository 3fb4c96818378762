//! Sessions, which are kept in the store so that every replica knows them.
//!
//! A session must end with its token, so the token is looked up on each request. It is split in
//! two: the cookie is a random pad, and the store has the token XOR that pad. Neither half gives
//! the token by itself.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use safenode_sdk::store::Write;
use sha2::{Digest, Sha256};

use crate::console::App;
use crate::failure::Failure;
use crate::site::Base;

const SESSIONS: &str = "console-session";
const COOKIE_PREFIX: &str = "safenode_session=";
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// A browser sends one cookie for each console whose path covers the page.
const MOST_COOKIES: usize = 4;

/// Starts a session, and gives its `Set-Cookie`.
pub(crate) async fn start(app: &App, base: &Base, token: &str) -> Result<String, Failure> {
    let mut pad = vec![0; token.len()];
    getrandom::fill(&mut pad).map_err(Failure::internal)?;
    let stored_half = hex::encode(xor(token.as_bytes(), &pad));
    let write = Write::put(SESSIONS, key_of(&pad), stored_half).kept_for(LIFETIME);
    app.store.write(write).await?;
    Ok(cookie(app, base, &hex::encode(pad), LIFETIME))
}

/// Ends the request's session, and gives the `Set-Cookie` that removes it.
pub(crate) async fn end(app: &App, base: &Base, headers: &HeaderMap) -> Result<String, Failure> {
    for pad in pads(headers) {
        let key = key_of(&pad);
        if app.store.text(SESSIONS, key.clone()).await?.is_some() {
            app.store.write(Write::delete(SESSIONS, key)).await?;
        }
    }
    Ok(cookie(app, base, "", Duration::ZERO))
}

/// The name of the person whose session the request carries.
pub(crate) async fn owner(app: &App, headers: &HeaderMap) -> Result<Option<String>, Failure> {
    for pad in pads(headers) {
        if let Some(stored_half) = app.store.text(SESSIONS, key_of(&pad)).await? {
            let stored_half = hex::decode(stored_half).map_err(Failure::internal)?;
            let token = String::from_utf8(xor(&stored_half, &pad)).map_err(Failure::internal)?;
            return Ok(app.approvals.approver_with(&token).await?);
        }
    }
    Ok(None)
}

fn pads(headers: &HeaderMap) -> Vec<Vec<u8>> {
    let mut pads = Vec::new();
    for header in headers.get_all(COOKIE) {
        for pair in String::from_utf8_lossy(header.as_bytes()).split(';') {
            if let Some(value) = pair.trim().strip_prefix(COOKIE_PREFIX) {
                pads.extend(hex::decode(value));
            }
        }
    }
    pads.truncate(MOST_COOKIES);
    pads
}

fn cookie(app: &App, base: &Base, value: &str, lifetime: Duration) -> String {
    let path = base.to("/");
    let seconds = lifetime.as_secs();
    // `Strict` would sign out whoever follows a link from a chat.
    let mut cookie =
        format!("{COOKIE_PREFIX}{value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax");
    if app.public_url.as_ref().is_some_and(|url| url.is_https) {
        cookie.push_str("; Secure");
    }
    cookie
}

fn key_of(pad: &[u8]) -> String {
    hex::encode(Sha256::digest(pad))
}

fn xor(bytes: &[u8], pad: &[u8]) -> Vec<u8> {
    bytes.iter().zip(pad).map(|(a, b)| a ^ b).collect()
}

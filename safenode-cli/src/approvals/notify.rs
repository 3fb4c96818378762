//! `safenode approvals notify`

use anyhow::{Context, Result};
use safenode_sdk::approvals::Approvals;
use safenode_sdk::approvals::webhook::{Secret, Webhook};

use crate::terminal;

/// Holds the key that webhooks are signed with.
pub const SECRET_VARIABLE: &str = "SAFENODE_WEBHOOK_SECRET";

#[derive(clap::Args)]
pub struct Args {
    /// Where to post. Each post is signed with SAFENODE_WEBHOOK_SECRET
    #[arg(long)]
    url: String,
    /// Where people reach the console, for a link to each request
    #[arg(long, value_name = "URL")]
    console_url: Option<String>,
    /// Allow an http:// URL that is not on loopback
    #[arg(long)]
    allow_plain_http: bool,
}

/// Returns only if it cannot start.
pub async fn run(args: &Args, approvals: &Approvals) -> Result<()> {
    // The variable's own error would quote its value.
    let secret = std::env::var(SECRET_VARIABLE).ok();
    let secret = secret.with_context(|| format!("set {SECRET_VARIABLE} to sign webhooks with"))?;
    let secret = Secret::new(&secret).context(SECRET_VARIABLE)?;

    let mut webhook = Webhook::builder(&args.url, secret).on_failure(|why| terminal::note(why));
    if let Some(console_url) = &args.console_url {
        webhook = webhook.console_url(console_url);
    }
    if args.allow_plain_http {
        webhook = webhook.allow_plain_http();
    }
    let webhook = webhook.build()?;
    terminal::note("announcing new and decided requests, until stopped");
    match webhook.run(approvals.clone()).await {}
}

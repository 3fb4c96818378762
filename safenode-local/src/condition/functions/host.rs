//! The host that a URL leads to.

use url::Url;

use crate::condition::fault::Problem;

/// In lower case and ASCII, with no final dot, which leads to the same place.
pub(super) fn of_url(text: &str) -> Result<String, Problem> {
    let not_web = Problem::Is("not an http or https URL");
    let url = Url::parse(text).map_err(|_| not_web)?;
    let Some(host) = url.host_str() else {
        return Err(not_web);
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(not_web);
    }
    if has_backslash_in_user_name(text) {
        return Err(Problem::Is(
            "a URL whose host differs from one client to the next",
        ));
    }
    Ok(host.trim_end_matches('.').to_owned())
}

/// In `https://a\@b/`, a browser goes to `a`, and curl and Python to `b`.
fn has_backslash_in_user_name(text: &str) -> bool {
    let (_, after_scheme) = text.split_once(':').unwrap_or_default();
    let mut parts = after_scheme.split(['/', '?', '#']);
    let authority = parts.find(|part| !part.trim().is_empty());
    let user = authority.and_then(|authority| authority.rsplit_once('@'));
    user.is_some_and(|(user, _host)| user.contains('\\'))
}

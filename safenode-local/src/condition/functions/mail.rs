//! The recipients in a mail header. Text that mailers would deliver in different ways is refused.

use mailparse::MailAddr;
use url::Host;

use crate::condition::fault::Problem;

const NO_ADDRESS: Problem = Problem::Is("not a list of mail addresses");

/// The marks that may stand before the `@`. It lacks `%` and `!`, by which some servers relay a
/// mail to another host, and `?`, which an encoded word needs.
const LOCAL_PART_MARKS: &str = ".#$&'*+-/=^_`{|}~";

/// Each address in lower case, with its domain in ASCII. There is at least one.
pub(super) fn addresses(header: &str) -> Result<Vec<String>, Problem> {
    let header = header.trim();
    // A line break would start another header, such as `Bcc`.
    if header.contains(|c: char| c.is_control() && c != '\t') {
        return Err(NO_ADDRESS);
    }
    // Some mailers write `ana@example.org <ana@example.org>`.
    let header = match header.split_once(" <") {
        Some((name, rest)) if rest.strip_suffix('>') == Some(name) => name,
        _ => header,
    };
    let list = mailparse::addrparse(header).map_err(|_| NO_ADDRESS)?;
    let mut addresses = Vec::new();
    for entry in list.iter() {
        let members = match entry {
            MailAddr::Single(single) => std::slice::from_ref(single),
            MailAddr::Group(group) => group.addrs.as_slice(),
        };
        for member in members {
            addresses.push(normalize(member.addr.trim())?);
        }
    }
    // In `eve@example.net <ana@example.org>`, some mailers find two addresses.
    if addresses.is_empty() || addresses.len() != unquoted_at_signs(header) {
        return Err(NO_ADDRESS);
    }
    Ok(addresses)
}

pub(super) fn domain(address: &str) -> Result<String, Problem> {
    if let [address] = addresses(address)?.as_slice()
        && let Some((_, domain)) = address.split_once('@')
    {
        return Ok(domain.to_owned());
    }
    Err(Problem::Is("more than one mail address"))
}

fn normalize(address: &str) -> Result<String, Problem> {
    let (local_part, domain) = address.split_once('@').ok_or(NO_ADDRESS)?;
    let is_plain = |c: char| c.is_alphanumeric() || LOCAL_PART_MARKS.contains(c);
    if local_part.is_empty() || !local_part.chars().all(is_plain) || domain.contains('%') {
        return Err(NO_ADDRESS);
    }
    let Ok(Host::Domain(domain)) = Host::parse(domain) else {
        return Err(NO_ADDRESS);
    };
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || c == b'-')
    };
    if !domain.split('.').all(is_label) {
        return Err(NO_ADDRESS);
    }
    Ok(format!("{}@{domain}", local_part.to_lowercase()))
}

fn unquoted_at_signs(header: &str) -> usize {
    let mut count = 0;
    let mut is_quoted = false;
    let mut comment_depth = 0_usize;
    let mut characters = header.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' if is_quoted => {
                characters.next();
            }
            // A quote means nothing in a comment.
            '"' if comment_depth == 0 => is_quoted = !is_quoted,
            '(' if !is_quoted => comment_depth += 1,
            ')' if !is_quoted => comment_depth = comment_depth.saturating_sub(1),
            '@' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

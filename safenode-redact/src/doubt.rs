//! Says why a masked text may be more than a secret. It names sorts of characters, never the
//! characters, which may be part of a real password.

/// For a value that is masked only because of the list or object that it is in.
pub(crate) const NESTED: &str = "nested data";

const SORTS: [(&str, &str); 5] = [
    ("line breaks", "\n\r"),
    ("command separators", ";|&"),
    ("substitutions", "$`"),
    ("quotes", "'\""),
    ("spaces", " \t"),
];

/// What keys and tokens are made of, beside letters and digits.
const PLAIN_SYMBOLS: &str = "-_.+/=~:!";

/// What `hidden` holds that a shell, a query or a URL could read as syntax. `after` follows it.
pub(crate) fn about(hidden: &str, after: &str) -> Vec<&'static str> {
    let mut doubts = Vec::new();
    if is_grouped_number(hidden) {
        return doubts;
    }
    for (name, characters) in SORTS {
        if hidden.contains(|character| characters.contains(character)) {
            doubts.push(name);
        }
    }
    // A slash before a URL's `@` makes what looks like the user's name its host.
    let moves_host = hidden.contains('/') && after.starts_with('@');
    let has_parent_folder_or_comment = hidden.contains("..") || hidden.contains("--");
    if moves_host || has_parent_folder_or_comment || hidden.contains(is_other_symbol) {
        doubts.push("symbols");
    }
    doubts
}

/// As a card's number is written.
fn is_grouped_number(text: &str) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.split(' ').all(is_digits)
}

fn is_other_symbol(character: char) -> bool {
    let has_sort = SORTS.iter().any(|(_, sort)| sort.contains(character));
    !character.is_ascii_alphanumeric() && !PLAIN_SYMBOLS.contains(character) && !has_sort
}

//! Writes text, numbers and times for people.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html, HtmlSafe};
use jiff::{SignedDuration, Timestamp};
use safenode_sdk::redact::{Piece, pieces};

/// Someone else's text as HTML, in the order in which it is stored, with a mark for whatever would
/// not be seen. The marks are elements, so the text cannot imitate one.
pub(crate) struct Shown<'a>(&'a str);

pub(crate) fn shown(text: &str) -> Shown<'_> {
    Shown(text)
}

impl HtmlSafe for Shown<'_> {}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"<bdi dir="ltr">"#)?;
        for piece in pieces(self.0) {
            match piece {
                Piece::Plain(text) => Html.write_escaped_str(&mut *f, text)?,
                Piece::RightToLeft(words) => {
                    f.write_str("<bdi>")?;
                    Html.write_escaped_str(&mut *f, words)?;
                    f.write_str("</bdi>")?;
                }
                Piece::Invisible('\n') => f.write_char('\n')?,
                Piece::Invisible(unseen) => write!(f, "<mark>U+{:04X}</mark>", u32::from(unseen))?,
                Piece::Gap(gap) if gap.line_breaks > 0 => writeln!(f, "<mark>{gap}</mark>")?,
                Piece::Gap(gap) => write!(f, "<mark>{gap}</mark>")?,
            }
        }
        f.write_str("</bdi>")
    }
}

/// A policy's reason as HTML, in which what stands between backticks is code.
pub(crate) struct Reason<'a>(&'a str);

pub(crate) fn reason(text: &str) -> Reason<'_> {
    Reason(text)
}

impl HtmlSafe for Reason<'_> {}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((before, opened)) = rest.split_once('`')
            && let Some((code, after)) = opened.split_once('`')
        {
            write!(f, "{}<code>{}</code>", shown(before), shown(code))?;
            rest = after;
        }
        shown(rest).fmt(f)
    }
}

/// A count with its thousands set apart.
pub(crate) fn count(number: &usize) -> String {
    match (number / 1000, number % 1000) {
        (0, rest) => rest.to_string(),
        (thousands, rest) => format!("{},{rest:03}", count(&thousands)),
    }
}

pub(crate) fn moment(time: &Timestamp) -> String {
    time.strftime("%b %-d, %H:%M:%S").to_string()
}

pub(crate) fn time_left(end: Timestamp) -> String {
    let left = end.duration_since(Timestamp::now());
    if left >= SignedDuration::from_hours(48) {
        format!("{} days left", left.as_hours() / 24)
    } else if left >= SignedDuration::from_hours(2) {
        format!("{} h left", left.as_hours())
    } else if left >= SignedDuration::from_mins(1) {
        format!("{} min left", left.as_mins())
    } else {
        "under 1 min".into()
    }
}

/// `part` as a share of `whole`, from 0 to 100.
pub(crate) fn percent(part: f64, whole: f64) -> f64 {
    if whole <= 0.0 {
        return 100.0;
    }
    (part / whole * 100.0).clamp(0.0, 100.0)
}

//! Runs the detectors over one string and merges what overlaps.

use std::ops::Range;

use serde_json::Number;

use super::Config;
use super::detect::{assignment, email, flag, iban, key, number, pem, phrase, token, url, value};
use super::kind::{Kind, placeholders};
use super::names::Field;
use super::scope::Scope;
use super::text::Text;
use super::triggers::{self, Trigger};

/// No detector's finding starts further than this behind its trigger.
const REACH_BACK: usize = 512;

/// A sensitive value in a string: its kind and its place, never its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What was found.
    pub kind: Kind,
    /// Where, in bytes.
    pub range: Range<usize>,
}

impl Span {
    /// Overlaps give one span. A credential's known format names it; otherwise the longer part does.
    fn absorb(&mut self, other: &Self) {
        let rank = |span: &Self| match span.kind {
            Kind::PrivateKey => (3, 0, true),
            Kind::ApiKey => (2, 0, true),
            Kind::BearerToken => (1, 0, true),
            kind => (0, span.range.len(), kind != Kind::Password),
        };
        if rank(other) > rank(self) {
            self.kind = other.kind;
        }
        self.range = self.range.start.min(other.range.start)..self.range.end.max(other.range.end);
    }
}

/// Calls `emit` with the findings in `source`, in order and without overlap.
pub(super) fn scan(config: &Config, source: &str, scope: Scope, emit: &mut dyn FnMut(Span)) {
    let mut scanner = Scanner {
        config,
        scope,
        text: Text::new(source),
        spans: Vec::new(),
        resume: 0,
        named_until: 0,
        host_at: None,
    };
    if scope == Scope::Kept {
        return;
    }
    if let Some(range) = scope.secret_part(source) {
        scanner.push(Kind::Password.at(range));
    }
    triggers::for_each(source.as_bytes(), |position, trigger| {
        if position >= scanner.resume {
            scanner.visit(position, trigger);
            // Settled findings leave at once, so that memory does not grow with their number.
            if scanner.spans.len() > 256 && config.rules.is_empty() {
                let settled = scanner
                    .spans
                    .partition_point(|span| span.range.end + REACH_BACK < position);
                scanner.spans.drain(..settled).for_each(&mut *emit);
            }
        }
    });
    if !config.rules.is_empty() {
        scanner.apply_rules(source);
    }
    scanner.spans.into_iter().for_each(emit);
}

struct Scanner<'a> {
    config: &'a Config,
    scope: Scope,
    text: Text<'a>,
    spans: Vec<Span>,
    /// The end of the last value of a known format. Nothing inside it needs reading again.
    resume: usize,
    /// The end of the last value found by its name. Known formats are still sought inside it, other names are not.
    named_until: usize,
    /// The `@` before a URL's host, which is no email's.
    host_at: Option<usize>,
}

impl Scanner<'_> {
    fn visit(&mut self, at: usize, trigger: Trigger) {
        let text = self.text;
        match (trigger, text.at(at)) {
            (Trigger::Word, _) => self.word(at),
            (_, b'@') if self.host_at == Some(at) => {}
            (_, b'@') => {
                self.found(url::dsn_password(text, at).or_else(|| email::around(text, at..at + 1)))
            }
            (_, b':') if text.has(at, "://") => self.url(at + 3),
            (_, b':' | b'=' | b'>') => self.named(at, |text| assignment::around(text, at..at + 1)),
            (_, b'-') => match pem::block(text, at) {
                Some(block) => self.found(Some(block)),
                None => self.named(at, |text| flag::secret(text, at)),
            },
            (_, b'%' | b'\\' | 0x1b) => self.escape(at),
            (_, b's' | b'S') => self.named(at, |text| phrase::password(text, at)),
            (_, b'b' | b'B') => self.named(at, |text| phrase::identified_by(text, at)),
            (_, b'r' | b'R') => self.found(token::bearer(text, at)),
            _ => self.found(url::webhook(text, at)),
        }
    }

    fn word(&mut self, at: usize) {
        let text = self.text;
        if text.at(at).is_ascii_digit() {
            let field = self
                .scope
                .field()
                .filter(|field| matches!(field, Field::Card | Field::Ssn | Field::Phone));
            number::find(text, at, field, |span| self.found(Some(span)));
        } else {
            self.found(
                key::at(text, at)
                    .or_else(|| token::at(text, at))
                    .or_else(|| iban::at(text, at)),
            );
        }
        self.named(at, |text| phrase::after_name(text, at));
    }

    /// An escape can stand for a mark, and it hides the start of the next word from the first pass.
    fn escape(&mut self, at: usize) {
        let text = self.text;
        let Some(len) = text.escape_len(at) else {
            return;
        };
        let escape = at..at + len;
        match text.bytes(escape.clone()) {
            b"%40" | b"\\u0040" => self.found(email::around(text, escape.clone())),
            b"%3D" | b"%3d" | b"%3A" | b"%3a" | b"\\u003d" => {
                self.named(at, |text| assignment::around(text, escape.clone()));
            }
            _ => {}
        }
        if escape.end >= self.resume && text.at(escape.end).is_ascii_alphanumeric() {
            self.word(escape.end);
        }
    }

    fn url(&mut self, authority: usize) {
        if let Some(login) = url::login(self.text, authority) {
            self.host_at = Some(login.at_sign);
            self.found(login.secret);
        }
    }

    fn named(&mut self, at: usize, detect: impl FnOnce(Text<'_>) -> Option<Range<usize>>) {
        if at >= self.named_until
            && let Some(range) = detect(self.text)
        {
            self.named_until = range.end;
            self.push(Kind::Password.at(range));
        }
    }

    #[inline]
    fn found(&mut self, span: Option<Span>) {
        let Some(span) = span else { return };
        // A number may turn out to be part of an email, and a password may hold a key.
        if self.wants(span.kind) && span.kind != Kind::Password {
            self.resume = self.resume.max(span.range.end);
        }
        self.push(span);
    }

    fn wants(&self, kind: Kind) -> bool {
        !self.config.disabled.contains(&kind)
            && (self.scope != Scope::Identifier || kind.is_credential())
    }

    fn push(&mut self, mut span: Span) {
        // Detectors read bytes. A range that split a character would cost the text around it.
        span.range = self.text.whole_characters(span.range);
        let found = self.text.bytes(span.range.clone());
        if !self.wants(span.kind) || found.is_empty() || value::is_redacted(found) {
            return;
        }
        // A detector that looks ahead can leave later spans in the list already.
        let first = self
            .spans
            .partition_point(|other| other.range.end <= span.range.start);
        let last = self
            .spans
            .partition_point(|other| other.range.start < span.range.end)
            .max(first);
        self.spans
            .drain(first..last)
            .for_each(|other| span.absorb(&other));
        self.spans.insert(first, span);
    }

    fn apply_rules(&mut self, source: &str) {
        let mut all = std::mem::take(&mut self.spans);
        let placeholders: Vec<_> = placeholders(source).collect();
        for rule in &self.config.rules {
            all.extend(rule.find(source).filter(|span| {
                let next =
                    placeholders.partition_point(|placeholder| placeholder.end < span.range.end);
                placeholders
                    .get(next)
                    .is_none_or(|placeholder| placeholder.start > span.range.start)
            }));
        }
        all.sort_by_key(|span| span.range.start);
        all.into_iter().for_each(|span| self.push(span));
    }
}

impl Kind {
    pub(super) fn at(self, range: Range<usize>) -> Span {
        Span { kind: self, range }
    }
}

/// The kind of a JSON number, if it is sensitive. A number is replaced whole or not at all.
#[inline]
pub(super) fn scan_number(config: &Config, number: &Number, scope: Scope) -> Option<Kind> {
    // With no name to go by, only a card is known by its digits alone, and it has at least twelve.
    let is_small = number.as_f64().is_some_and(|value| value.abs() < 1e11);
    if is_small && scope.field().is_none() && config.rules.is_empty() {
        return None;
    }
    let mut kind = None;
    scan(config, &number.to_string(), scope, &mut |span| {
        kind = Some(span.kind)
    });
    kind
}

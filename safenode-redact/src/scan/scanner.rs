//! Calls the right detectors at each trigger.

use std::ops::Range;

use super::findings::Findings;
use crate::config::Config;
use crate::detect::assignment::{self, Assigned};
use crate::detect::container::{Container, Strictness};
use crate::detect::{
    email, flag, iban, key, number, pem, phrase, sql, token, tool, url, webhook, xml,
};
use crate::kind::Kind;
use crate::scope::Scope;
use crate::span::Span;
use crate::text::{ESC, Text};
use crate::triggers::{self, Keyword, Trigger};

pub(super) struct Scanner<'a> {
    config: &'a Config,
    scope: Scope,
    text: Text<'a>,
    findings: Findings,
    numbers: number::Context,
    /// The end of the last value of a known format. Nothing inside it needs reading again.
    known_format_end: usize,
    /// The end of the last value found by its name. Known formats are still sought inside it, but
    /// other names are not.
    named_value_end: usize,
    /// How far containers have been read at all, and how far for every value.
    container_end: usize,
    strict_container_end: usize,
    /// How far the rows of an `INSERT` have been read.
    rows_end: usize,
    /// The `@` before a login's host, which is no email's.
    login_at_sign: Option<usize>,
    pub has_terminal_codes: bool,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(config: &'a Config, source: &'a str, scope: Scope) -> Self {
        let mut scanner = Self {
            config,
            scope,
            text: Text::new(source),
            findings: Findings::default(),
            numbers: number::Context::new(scope.field(), scope == Scope::Id),
            known_format_end: 0,
            named_value_end: 0,
            container_end: 0,
            strict_container_end: 0,
            rows_end: 0,
            login_at_sign: None,
            has_terminal_codes: false,
        };
        if let Some(range) = scope.secret_part(source) {
            scanner.insert(Span::new(Kind::Password, range));
        }
        scanner
    }

    /// Reads the whole text. It may give out the early findings already.
    pub fn run(&mut self, emit: &mut dyn FnMut(Span)) {
        let text = self.text;
        triggers::for_each(text.bytes(0..text.len()), |position, trigger| {
            self.visit(position, trigger);
            // A user's rules run last, and their findings may overlap any other.
            if self.findings.has_many() && !self.has_terminal_codes && !self.config.has_rules() {
                self.findings.emit_settled(position, emit);
            }
        });
    }

    #[inline]
    pub fn finish(self, emit: &mut dyn FnMut(Span)) {
        self.findings.emit_all(self.text, emit);
    }

    #[inline]
    pub fn visit(&mut self, position: usize, trigger: Trigger) {
        if position < self.known_format_end {
            return;
        }
        match trigger {
            Trigger::Word => self.visit_word(position),
            Trigger::Mark => self.visit_mark(position),
        }
    }

    fn visit_mark(&mut self, at: usize) {
        let text = self.text;
        match text.at(at) {
            b'@' => self.visit_at_sign(at),
            b':' if text.has(at, "://") => self.visit_url(at + "://".len()),
            b':' | b'=' => self.visit_sign(at..at + 1),
            b'>' => self.seek_named(at, || xml::find(text, at)),
            b'-' => self.visit_dash(at),
            b'%' | b'\\' | ESC => self.visit_escape(at),
            _ => self.visit_keyword(at),
        }
    }

    fn visit_keyword(&mut self, at: usize) {
        let text = self.text;
        match Keyword::at(text, at) {
            Some(Keyword::Password) => {
                self.seek_named(at, || phrase::after_password(text, at));
                self.seek_named(at, || sql::after_set_password(text, at));
                self.seek_named(at, || tool::find(text, at));
                if at >= self.rows_end {
                    self.rows_end = sql::in_password_column(text, at, |range| {
                        self.insert_password_later(range)
                    });
                }
            }
            Some(Keyword::By) => self.seek_named(at, || sql::after_identified_by(text, at)),
            Some(Keyword::Bearer) => self.record(token::after_bearer(text, at)),
            Some(Keyword::Hook) => self.record(webhook::find(text, at)),
            Some(Keyword::Tool) => self.seek_named(at, || tool::find(text, at)),
            None => {}
        }
    }

    fn visit_word(&mut self, start: usize) {
        let text = self.text;
        if let Some(span) = key::find(text, start) {
            self.record(Some(span));
        } else if text.at(start).is_ascii_digit() {
            number::find(text, start, self.numbers, |span| self.record(Some(span)));
        } else {
            self.record(token::find(text, start).or_else(|| iban::find(text, start)));
        }
        self.seek_named(start, || phrase::after_name(text, start));
    }

    #[inline]
    fn visit_sign(&mut self, sign: Range<usize>) {
        if sign.start < self.named_value_end {
            return;
        }
        match assignment::find(self.text, sign) {
            Some(Assigned::Value(range)) => self.insert_named(range),
            Some(Assigned::Container(container)) => self.visit_container(&container),
            None => {}
        }
    }

    /// Reads a container, unless it is in one that has been read as strictly.
    fn visit_container(&mut self, container: &Container) {
        let is_strict = container.strictness == Strictness::EveryValue;
        let read_end = if is_strict {
            self.strict_container_end
        } else {
            self.container_end
        };
        if container.start < read_end {
            return;
        }
        let end = container.read(self.text, |range| self.insert_password_later(range));
        self.container_end = self.container_end.max(end);
        if is_strict {
            self.strict_container_end = end;
        }
    }

    fn visit_at_sign(&mut self, at: usize) {
        let text = self.text;
        if self.login_at_sign == Some(at) {
            return;
        }
        self.numbers.is_in_diff |= text.has(at, "@@ -");
        let login = url::dsn_password(text, at).or_else(|| tool::before_oracle_host(text, at));
        self.record(login.or_else(|| email::find(text, at..at + 1)));
    }

    fn visit_dash(&mut self, at: usize) {
        let text = self.text;
        let Some(mut block) = pem::find(text, at) else {
            self.seek_named(at, || flag::find(text, at));
            return;
        };
        loop {
            self.record(block.start_of_key.take());
            for line in block.lines_with_margins {
                self.insert_later(Span::new(Kind::PrivateKey, line));
            }
            // Two files that were joined make one run of dashes, whose trigger is in the first key.
            let footer_end = block.footer_end.filter(|end| *end <= self.known_format_end);
            match footer_end.and_then(|end| pem::find(text, end)) {
                Some(next) => block = next,
                None => return,
            }
        }
    }

    fn visit_escape(&mut self, start: usize) {
        let text = self.text;
        let Some(len) = text.escape_len(start) else {
            return;
        };
        let end = start + len;
        match text.bytes(start..end) {
            // An escaped `@`.
            b"%40" | b"\\u0040" => self.record(email::find(text, start..end)),
            // An escaped `=` or `:`.
            b"%3D" | b"%3d" | b"%3A" | b"%3a" | b"\\u003d" => self.visit_sign(start..end),
            escape => self.has_terminal_codes |= escape.contains(&b'[') || escape.contains(&ESC),
        }
        // An escape ends in a letter or digit, which hides the next word from the first pass.
        if end >= self.known_format_end && text.at(end).is_ascii_alphanumeric() {
            self.visit_word(end);
        }
    }

    fn visit_url(&mut self, authority_start: usize) {
        if let Some(login) = url::login(self.text, authority_start) {
            self.login_at_sign = Some(login.at_sign);
            self.record(login.secret);
        }
    }

    /// Runs a detector that finds a secret by its name, unless `at` is inside such a secret.
    #[inline]
    fn seek_named(&mut self, at: usize, detect: impl FnOnce() -> Option<Range<usize>>) {
        if at >= self.named_value_end
            && let Some(range) = detect()
        {
            self.insert_named(range);
        }
    }

    fn insert_named(&mut self, range: Range<usize>) {
        self.named_value_end = range.end;
        self.insert(Span::new(Kind::Password, range));
    }

    /// Keeps what a detector found by its format, if it found anything.
    #[inline]
    fn record(&mut self, found: Option<Span>) {
        let Some(span) = found else { return };
        // Reading goes on inside a password or an unwanted value, since either may hold a key.
        if self.wants(span.kind) && span.kind != Kind::Password {
            self.known_format_end = self.known_format_end.max(span.range.end);
        }
        self.insert(span);
    }

    fn insert(&mut self, span: Span) {
        if self.wants(span.kind) {
            self.findings.insert(self.text, span);
        }
    }

    pub fn insert_later(&mut self, span: Span) {
        if self.wants(span.kind) {
            self.findings.insert_later(span);
        }
    }

    fn insert_password_later(&mut self, range: Range<usize>) {
        self.insert_later(Span::new(Kind::Password, range));
    }

    fn wants(&self, kind: Kind) -> bool {
        if self.config.disabled_kinds.contains(&kind) {
            return false;
        }
        self.scope != Scope::Identifier || kind.is_credential()
    }
}

//! The first pass and the test for inert strings must skip nothing that a detector would find.

use super::scanner::Scanner;
use crate::config::DEFAULT_CONFIG;
use crate::inert::is_inert;
use crate::scope::Scope;
use crate::span::Span;
use crate::text::Text;
use crate::triggers::Trigger;

const ROUNDS: usize = 30_000;

/// `9` stands for any digit, and `§` for eight made-up characters.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "password", "Password", "api_key", "acme_key", "token", "Bearer", "IDENTIFIED BY", "is",
    "--password", "-p", "-u", "mysql", "curl", "htpasswd -b", "sqlplus", "expdp", "value", "name",
    "rabbitmqctl add_user", "https://", "hooks.example.com/", "ana", "example.org", "card", "ssn",
    "phone", "call me on", "office", "§", "§§", "§§§§§", "ghp_§§§§", "sk-§§§", "s.§§§",
    "ABSK§+§§§§§§§§", "sha256~§§§§§§", "eyJ§.eyJ§.§", "999999999:AA§§§§§", "9", "99", "999",
    "9999", "999999999", "9999999999", "099 9999 9999", "09 99 99 99 99", "(999) 999-9999",
    "999-99-9999", "999.999.9999", "+44 99 9999 9999", "+1 (999) 999 9999", "9 999 999 99 99",
    "4111 1111 1111 1111", "4111111111111111", "3714 496353 98431", "9999-99-99", "99:99",
    "GB82 WEST 1234 5698 7654 32", "DE89370400440532013000", "-----BEGIN ¶-----\n§§§§§§§§",
    "-----END ¶-----",
];
#[rustfmt::skip]
const JOINTS: &[&str] = &[
    " ", " ", " ", " ", "", "=", ":", ": ", "\n", "\"", "'", "@", "/", "-", ".", "_", ", ", "(",
    ")", "<", ">", "+", "\\n", "%20", "%3D", "\u{a0}", "é", " \"",
];

fn made_up_text(rng: &mut fastrand::Rng) -> String {
    let mut text = " ".repeat(rng.usize(..50) * rng.usize(..2));
    for _ in 0..rng.usize(1..6) {
        let piece = rng.choice(PIECES).unwrap();
        let has_fixed_digits = piece.contains(['3', '2']);
        for character in piece.chars() {
            match character {
                '9' if !has_fixed_digits => text.push(rng.digit(10)),
                '§' => text.extend((0..8).map(|_| rng.alphanumeric())),
                '¶' => text.push_str(&["PRIVATE", "KEY"].join(" ")),
                _ => text.push(character),
            }
        }
        text.push_str(rng.choice(JOINTS).unwrap());
    }
    text
}

fn with_first_pass(source: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut scanner = Scanner::new(&DEFAULT_CONFIG, source, Scope::Plain);
    scanner.run(&mut |span| spans.push(span));
    scanner.finish(&mut |span| spans.push(span));
    spans
}

/// A word's detectors are only ever asked where a word or a number starts.
fn at_every_offset(source: &str) -> Vec<Span> {
    let text = Text::new(source);
    let mut scanner = Scanner::new(&DEFAULT_CONFIG, source, Scope::Plain);
    for (position, byte) in source.bytes().enumerate() {
        let before = text.before(position);
        let starts_word = byte.is_ascii_alphanumeric() && !before.is_ascii_alphanumeric();
        let starts_number = byte.is_ascii_digit() && !before.is_ascii_digit();
        if starts_word || starts_number {
            scanner.visit(position, Trigger::Word);
        }
        scanner.visit(position, Trigger::Mark);
    }
    let mut spans = Vec::new();
    scanner.finish(&mut |span| spans.push(span));
    spans
}

#[test]
fn the_first_pass_fires_wherever_a_detector_would() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut finding_count = 0;
    let mut wrong = Vec::new();
    for _ in 0..ROUNDS {
        let text = made_up_text(&mut rng);
        let expected = at_every_offset(&text);
        let is_skipped_wrongly = is_inert(&text) && !expected.is_empty();
        if with_first_pass(&text) != expected || is_skipped_wrongly {
            wrong.push(format!("{:?}: {expected:?}", text.trim_start()));
        }
        finding_count += expected.len();
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(finding_count > ROUNDS / 2, "{finding_count}");
}

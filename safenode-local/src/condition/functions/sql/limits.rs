//! Bounds the time and the stack that SQL can take to parse.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::condition::fault::Problem;

/// The parser gets a stack of its own, which holds the deepest text within these limits even in an
/// unoptimized build. Only the part that is used takes memory.
pub(super) const STACK_BYTES: usize = 64 << 20;

/// The parser's own count of depth, to which a subquery adds about three.
pub(super) const MAX_RECURSION: usize = 64;
/// That count leaves out some kinds of brackets.
const MAX_BRACKET_DEPTH: usize = 32;
/// It also leaves out `a JOIN b JOIN c …`, which recurses.
const MAX_JOINS: usize = 200;
const MAX_TOKENS: usize = 40_000;
/// A chain such as `1 + 1 + …` makes a tree as deep as it is long.
const MAX_OPERATORS: usize = 4_000;
/// The parser may read a token again for each bracket around it, and copies everything on the left
/// of a few operators.
const MAX_REPEATED_TOKENS: usize = 250_000;

#[derive(Default)]
struct Counts {
    tokens: usize,
    operators: usize,
    joins: usize,
    repeated_tokens: usize,
    open_brackets: usize,
}

pub(super) fn check(tokens: &[TokenWithSpan]) -> Result<(), Problem> {
    let mut counts = Counts::default();
    for token in tokens {
        counts.add(&token.token);
        if counts.open_brackets > MAX_BRACKET_DEPTH {
            return Err(Problem::Is("SQL that is nested too deeply to read"));
        }
        if counts.tokens > MAX_TOKENS
            || counts.operators > MAX_OPERATORS
            || counts.joins > MAX_JOINS
            || counts.repeated_tokens > MAX_REPEATED_TOKENS
        {
            return Err(Problem::Is("SQL that is too long to read"));
        }
    }
    Ok(())
}

impl Counts {
    fn add(&mut self, token: &Token) {
        match token {
            Token::Whitespace(_) => return,
            Token::LParen => self.open_brackets += 1,
            Token::RParen => self.open_brackets = self.open_brackets.saturating_sub(1),
            Token::Word(word) => self.add_word(word.keyword),
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) => {}
            Token::Comma | Token::Period => {}
            _ => self.operators += 1,
        }
        self.tokens += 1;
        self.repeated_tokens += self.open_brackets;
    }

    fn add_word(&mut self, keyword: Keyword) {
        use Keyword::{
            DIV, FALSE, GLOB, JOIN, MATCH, NULL, NoKeyword, REGEXP, STRAIGHT_JOIN, TRUE,
        };
        match keyword {
            NoKeyword | NULL | TRUE | FALSE => return,
            JOIN | STRAIGHT_JOIN => self.joins += 1,
            DIV | GLOB | MATCH | REGEXP => self.repeated_tokens += self.tokens,
            _ => {}
        }
        self.operators += 1;
    }
}

//! What SQL text would do, in PostgreSQL, MySQL and SQLite.
//!
//! The three disagree about where a string or a comment ends, so text that only reads in one can
//! drop a table in another. Unless the rule names its dialect, every reading counts.

mod effects;
mod limits;

use sqlparser::ast::Statement;
use sqlparser::dialect::{self, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

pub(super) use self::effects::Effects;
use crate::condition::fault::Problem;

const NOT_SQL: Problem = Problem::Is("not SQL that can be read");

#[derive(Clone, Copy)]
pub(super) enum Dialect {
    Postgres,
    MySql,
    Sqlite,
}

impl Dialect {
    const ALL: [Self; 3] = [Self::Postgres, Self::MySql, Self::Sqlite];

    pub fn named(name: &str) -> Result<Self, Problem> {
        match name.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => Ok(Self::Postgres),
            "mysql" => Ok(Self::MySql),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(Problem::Is("in a dialect that is not known")),
        }
    }

    fn grammar(self) -> &'static dyn dialect::Dialect {
        match self {
            Self::Postgres => &PostgreSqlDialect {},
            Self::MySql => &MySqlDialect {},
            Self::Sqlite => &SQLiteDialect {},
        }
    }
}

/// What one dialect makes of the text.
struct Reading {
    /// `None` if it does not parse. A database may still run some of it.
    statements: Option<Vec<Statement>>,
    /// How many of its tokens can start a statement, a write or a table's name.
    telling_tokens: usize,
}

pub(super) fn read(text: &str, dialect: Option<Dialect>) -> Result<Effects, Problem> {
    let mut all = Effects::default();
    parse(text, dialect, &mut |statements| {
        all.add(Effects::of(statements))
    })?;
    Ok(all)
}

/// Shows `visit` the statements as each dialect reads them, and says whether that is all that the
/// text could do.
pub(crate) fn visit_sql(text: &str, visit: &mut dyn FnMut(&[Statement])) -> bool {
    parse(text, None, visit).is_ok()
}

/// The statements are only lent, since walking or dropping them needs the parser's large stack.
fn parse(
    text: &str,
    dialect: Option<Dialect>,
    visit: &mut dyn FnMut(&[Statement]),
) -> Result<(), Problem> {
    if text.contains('\0') {
        return Err(NOT_SQL);
    }
    // MySQL and MariaDB run these, or not, by the server's version.
    if text.contains("/*!") || text.contains("/*M!") {
        return Err(Problem::Is("SQL with a comment that MySQL runs"));
    }
    let dialects = dialect
        .as_ref()
        .map_or(&Dialect::ALL[..], std::slice::from_ref);
    stacker::grow(limits::STACK_BYTES, || read_in_each(text, dialects, visit))
}

fn read_in_each(
    text: &str,
    dialects: &[Dialect],
    visit: &mut dyn FnMut(&[Statement]),
) -> Result<(), Problem> {
    let mut is_parsed = false;
    let mut most_understood = 0;
    let mut most_not_understood = 0;
    for dialect in dialects {
        let reading = read_as(text, *dialect)?;
        match reading.statements {
            Some(statements) => {
                visit(&statements);
                is_parsed = true;
                most_understood = most_understood.max(reading.telling_tokens);
            }
            None => most_not_understood = most_not_understood.max(reading.telling_tokens),
        }
    }
    if !is_parsed {
        return Err(NOT_SQL);
    }
    if most_not_understood > most_understood {
        return Err(Problem::Is(
            "SQL whose quotes or comments end elsewhere in another database",
        ));
    }
    Ok(())
}

fn read_as(text: &str, dialect: Dialect) -> Result<Reading, Problem> {
    let grammar = dialect.grammar();
    let mut tokens = Vec::new();
    let tokenized = Tokenizer::new(grammar, text).tokenize_with_location_into_buf(&mut tokens);
    limits::check(&tokens)?;
    let telling = tokens.iter().filter(|token| is_telling(&token.token));
    let mut reading = Reading {
        statements: None,
        telling_tokens: telling.count(),
    };
    if tokenized.is_ok() {
        let mut parser = Parser::new(grammar)
            .with_recursion_limit(limits::MAX_RECURSION)
            .with_tokens_with_locations(tokens);
        // The parser stops without complaint at an `END`.
        if let Ok(statements) = parser.parse_statements()
            && parser.peek_token_ref().token == Token::EOF
            && !statements.is_empty()
        {
            reading.statements = Some(statements);
        }
    }
    Ok(reading)
}

fn is_telling(token: &Token) -> bool {
    use Keyword::{DELETE, FROM, INSERT, INTO, JOIN, MERGE, SELECT, TABLE, UPDATE};
    match token {
        Token::SemiColon | Token::Comma | Token::LParen => true,
        Token::Word(word) => matches!(
            word.keyword,
            DELETE | FROM | INSERT | INTO | JOIN | MERGE | SELECT | TABLE | UPDATE
        ),
        _ => false,
    }
}

//! Finds SQL that drops something, or that deletes or changes every row.

use std::ops::ControlFlow;

use sqlparser::ast::{
    AlterTableOperation, BinaryOperator, Expr, ObjectType, Statement, Visit, Visitor,
    visit_expressions,
};

use super::arguments::Arguments;
use super::table::databases::{SQL_CLIENTS, SQL_DELETE_ALL, SQL_DROP, SQL_UPDATE_ALL};
use super::{Hazard, pattern};
use crate::condition::visit_sql;

/// Text with none of these is not worth parsing.
const VERBS: &[&str] = &["drop", "truncate", "delete", "update"];

/// The words after `DROP` that mean a loss, in text that cannot be parsed.
const DROPPED: &str = "table|tables|database|schema|keyspace|column|partition|owned|user|role|\
                       materialized|tablespace|catalog|warehouse|measurement|series|all";

/// The harm that SQL would do. Text that does not parse is judged by its keywords, wherever they
/// stand, so this is not for prose.
pub(crate) fn of_sql(text: &str) -> Option<&'static Hazard> {
    let lower_case = text.to_ascii_lowercase();
    if !VERBS.iter().any(|verb| lower_case.contains(verb)) {
        return None;
    }
    let mut search = Search::default();
    let mut found = None;
    let is_understood = visit_sql(text, &mut |statements| {
        for statement in statements {
            if !matches!(
                statement,
                Statement::Explain {
                    analyze: false,
                    options: None,
                    ..
                }
            ) {
                found = found.or(statement.visit(&mut search).break_value());
            }
        }
    });
    if is_understood && !search.runs_text {
        return found;
    }
    found.or_else(|| lower_case.split(';').find_map(of_keywords))
}

/// The harm in the SQL that a database's client is given, in any argument or as its input.
pub(super) fn of_client(command: &Arguments<'_>) -> Option<&'static Hazard> {
    if !pattern::any_matches(SQL_CLIENTS, command) {
        return None;
    }
    let mut texts = command.words.iter().map(|word| without_flag(&word.text));
    texts.find_map(of_sql).or_else(|| of_sql(command.stdin))
}

/// The SQL in `--command=SQL` or `-eSQL`.
fn without_flag(word: &str) -> &str {
    if !word.starts_with("--") {
        return word
            .strip_prefix('-')
            .and_then(|flag| flag.get(1..))
            .unwrap_or(word);
    }
    match word.split_once('=') {
        // With white space before the `=`, the dashes start a comment.
        Some((flag, value)) if !flag.contains(char::is_whitespace) => value,
        _ => word,
    }
}

#[derive(Default)]
struct Search {
    /// Some statement runs SQL that it holds as a string.
    runs_text: bool,
}

impl Visitor for Search {
    type Break = &'static Hazard;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Self::Break> {
        self.runs_text |= matches!(statement, Statement::Execute { .. });
        match of_statement(statement) {
            Some(hazard) => ControlFlow::Break(hazard),
            None => ControlFlow::Continue(()),
        }
    }
}

fn of_statement(statement: &Statement) -> Option<&'static Hazard> {
    match statement {
        // These hold no data of their own.
        Statement::Drop {
            object_type: ObjectType::Index | ObjectType::View,
            cascade: false,
            ..
        } => None,
        Statement::Drop { .. } => Some(&SQL_DROP),
        Statement::DropExtension(_) => Some(&SQL_DROP),
        Statement::AlterTable(alter) if alter.operations.iter().any(drops_data) => Some(&SQL_DROP),
        Statement::Truncate(_) => Some(&SQL_DELETE_ALL),
        Statement::Delete(delete) if delete.selection.as_ref().is_none_or(takes_every_row) => {
            Some(&SQL_DELETE_ALL)
        }
        Statement::Update(update) if update.selection.as_ref().is_none_or(takes_every_row) => {
            Some(&SQL_UPDATE_ALL)
        }
        _ => None,
    }
}

fn drops_data(operation: &AlterTableOperation) -> bool {
    matches!(
        operation,
        AlterTableOperation::DropColumn { .. } | AlterTableOperation::DropPartitions { .. }
    )
}

/// Whether a `WHERE` tells no row from another, as `1 = 1`, `id = id` and `id > 0` do not.
fn takes_every_row(condition: &Expr) -> bool {
    match condition {
        Expr::Nested(inner) => takes_every_row(inner),
        Expr::BinaryOp { left, op, right } => match op {
            BinaryOperator::Or => takes_every_row(left) || takes_every_row(right),
            BinaryOperator::And => takes_every_row(left) && takes_every_row(right),
            BinaryOperator::Eq if left == right => true,
            BinaryOperator::Gt | BinaryOperator::GtEq if is_written(left, "id") => {
                is_written(right, "0")
            }
            _ => is_constant(condition),
        },
        Expr::IsNotNull(column) if is_written(column, "id") => true,
        Expr::Like {
            negated: false,
            pattern,
            ..
        } => is_written(pattern, "'%'"),
        _ => is_constant(condition),
    }
}

fn is_written(expr: &Expr, text: &str) -> bool {
    matches!(expr, Expr::Identifier(_) | Expr::Value(_))
        && expr.to_string().eq_ignore_ascii_case(text)
}

/// Whether it names no column, and is not one of the usual ways to write "no row".
fn is_constant(condition: &Expr) -> bool {
    let is_false = match condition {
        Expr::BinaryOp {
            left,
            op: BinaryOperator::Eq,
            right,
        } => is_written(left, "1") && is_written(right, "0"),
        _ => is_written(condition, "false"),
    };
    let columns = visit_expressions(condition, |expr| match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    !is_false && columns.is_continue()
}

/// Judges one statement, in lower case, that could not be parsed.
fn of_keywords(statement: &str) -> Option<&'static Hazard> {
    let is_separator = |c: char| c.is_whitespace() || "()'\"`=$*/!,".contains(c);
    let words: Vec<&str> = statement
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    let condition = words
        .rsplit(|word| *word == "where")
        .next()
        .unwrap_or_default();
    let is_filtered = words.contains(&"where")
        && !matches!(
            condition,
            ["1" | "true"] | ["1", "1"] | [.., "or", "1", "1"]
        );
    let has_set = words.contains(&"set");
    let mut before = "";
    for pair in words.windows(2) {
        let &[word, next] = pair else { continue };
        // `ON DELETE CASCADE`, `FOR UPDATE` and the like name an event or a right.
        let is_verb = !pattern::is_any("on|for|do|key|or|before|after|grant|revoke", before);
        match word {
            "drop" if pattern::is_any(DROPPED, next) => return Some(&SQL_DROP),
            "truncate" if is_verb => return Some(&SQL_DELETE_ALL),
            "delete" if is_verb && !is_filtered => return Some(&SQL_DELETE_ALL),
            "update" if is_verb && has_set && !is_filtered => return Some(&SQL_UPDATE_ALL),
            _ => before = word,
        }
    }
    None
}

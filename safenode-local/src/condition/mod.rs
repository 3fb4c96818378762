//! Expressions in CEL, read strictly: what cannot be known is an error, and never false.
//!
//! The `cel` crate parses. Its evaluator takes `"5" == 5` for false and mixes no kinds of number,
//! so the tree is turned into our own and evaluated here.

mod compile;
mod evaluate;
mod fault;
mod functions;
mod number;
mod operators;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use safenode_sdk::Glob;
use safenode_sdk::store::Amount;

pub(crate) use self::compile::Mistake;
use self::compile::Uses;
pub(crate) use self::fault::Fault;
use self::fault::Problem;
pub(crate) use self::functions::{Function, real_path, visit_sql};
pub(crate) use self::number::from_json as number_from_json;
pub(crate) use self::scope::Scope;
pub(crate) use self::syntax::{Expr, Loop, LoopKind, Operator, Variable};
pub(crate) use self::value::Kind;
use self::value::Value;

/// An expression that has been checked, and can be evaluated for any action.
#[derive(Debug)]
pub(crate) struct Expression {
    root: Expr,
    uses: Uses,
}

impl Expression {
    pub fn compile(source: &str) -> Result<Self, Mistake> {
        let (root, uses) = compile::compile(source)?;
        Ok(Self { root, uses })
    }

    pub fn root(&self) -> &Expr {
        &self.root
    }

    /// Whether it reads `labels` or calls `succeeded`.
    pub fn reads_history(&self) -> bool {
        self.uses.labels || !self.uses.successes.is_empty()
    }

    /// The patterns that it gives to `succeeded`.
    pub fn awaited_successes(&self) -> &[Glob] {
        &self.uses.successes
    }

    /// Whether it is nothing but `run`.
    pub fn is_run(&self) -> bool {
        matches!(self.root, Expr::Variable(Variable::Run))
    }

    /// Evaluates a condition.
    pub fn is_true<'a>(&'a self, scope: &mut Scope<'a>) -> Result<bool, Fault<'a>> {
        scope.truth(&self.root)
    }

    /// Evaluates an amount, which must not be negative.
    pub fn amount<'a>(&'a self, scope: &mut Scope<'a>) -> Result<Amount, Fault<'a>> {
        let amount = scope.number(&self.root)?.to_string().parse();
        amount.map_err(|_| Fault::new(&self.root, Problem::Is("negative")))
    }

    /// Evaluates what a limit counts apart by: an id, or a list of ids.
    pub fn key<'a>(&'a self, scope: &mut Scope<'a>) -> Result<String, Fault<'a>> {
        let blame = |problem| Fault::new(&self.root, problem);
        let value = scope.evaluate(&self.root)?;
        let Value::List(list) = value else {
            return id_text(&value).map_err(blame);
        };
        let mut ids = Vec::new();
        for index in 0..list.len() {
            let item = scope.item(&list, index).map_err(blame)?;
            ids.push(id_text(&item).map_err(blame)?);
        }
        Ok(serde_json::Value::from(ids).to_string())
    }
}

/// The longest id that a limit counts by. A store keeps each one.
const LONGEST_ID: usize = 512;

fn id_text(value: &Value<'_>) -> Result<String, Problem> {
    match value {
        Value::Text(text) if text.trim().is_empty() => Err(Problem::Is("empty")),
        Value::Text(text) if text.len() > LONGEST_ID => Err(Problem::Is("over 512 bytes long")),
        Value::Text(text) => Ok(text.to_string()),
        Value::Number(number) => Ok(number.normalize().to_string()),
        other => Err(other.is_not("text or a number")),
    }
}

//! The parts of an expression.

use std::fmt;

use rust_decimal::Decimal;
use safenode_sdk::Glob;

use super::functions::Function;
use super::value::Kind;
use crate::rules::Pattern;

#[derive(Debug)]
pub(crate) enum Expr {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(String),
    /// The name of a type, to compare with `type(x)`.
    Type(Kind),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Variable(Variable),
    /// A loop's variable. `depth` is 0 for the outermost loop.
    Item {
        name: String,
        depth: usize,
    },
    /// `object.name`, or `object["name"]`.
    Field(Box<Expr>, String),
    /// `has(object.name)`.
    Has(Box<Expr>, String),
    /// `x == null`, which is also true of a field that is missing.
    IsNull(Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// `condition ? then : otherwise`.
    Choice(Box<[Expr; 3]>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Loop(Box<Loop>),
    /// A method's receiver is its first argument.
    Call(Function, Vec<Expr>),
    /// `text.matches("pattern")`.
    Matches(Box<Expr>, Box<Pattern>),
    /// `glob(text, "pattern")`, with a pattern that is known at load.
    Glob(Box<Expr>, Glob),
    Succeeded(Glob),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variable {
    Args,
    Context,
    Tool,
    Server,
    Run,
    Labels,
    Now,
}

impl Variable {
    pub const ALL: [Self; 7] = [
        Self::Args,
        Self::Context,
        Self::Tool,
        Self::Server,
        Self::Run,
        Self::Labels,
        Self::Now,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Args => "args",
            Self::Context => "context",
            Self::Tool => "tool",
            Self::Server => "server",
            Self::Run => "run",
            Self::Labels => "labels",
            Self::Now => "now",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub const ALL: [Self; 12] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
        Self::In,
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::Remainder,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "in",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

/// One of CEL's macros over a list's items or an object's keys, such as `list.all(item, test)`.
#[derive(Debug)]
pub(crate) struct Loop {
    pub kind: LoopKind,
    pub over: Expr,
    /// Always there, except in a `map` that takes every item.
    pub test: Option<Expr>,
    /// What a `map` or a `filter` makes of an item.
    pub output: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map` and `filter`.
    Collect,
}

/// Writes enough of an expression to find it in its rule. All of that is the policy's own text, so
/// it never shows a value of the call.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::Type(_) => f.write_str("a type"),
            Self::List(_) => f.write_str("[…]"),
            Self::Map(_) => f.write_str("{…}"),
            Self::Variable(variable) => f.write_str(variable.name()),
            Self::Item { name, .. } => f.write_str(name),
            Self::Field(object, name) => write!(f, "{object}.{name}"),
            Self::Has(object, name) => write!(f, "has({object}.{name})"),
            Self::IsNull(operand) => write!(f, "{operand} == null"),
            Self::Index(list, index) => write!(f, "{list}[{index}]"),
            Self::Not(operand) => write!(f, "!{operand}"),
            Self::Negate(operand) => write!(f, "-{operand}"),
            Self::And(_) => f.write_str("… && …"),
            Self::Or(_) => f.write_str("… || …"),
            Self::Choice(_) => f.write_str("… ? … : …"),
            Self::Binary(operator, left, right) => {
                write!(f, "{left} {} {right}", operator.symbol())
            }
            Self::Loop(each) => write!(f, "{}.…", each.over),
            Self::Call(function, arguments) => write_call(f, *function, arguments),
            Self::Matches(text, _) => write!(f, "{text}.matches(…)"),
            Self::Glob(text, _) => write!(f, "glob({text}, …)"),
            Self::Succeeded(pattern) => write!(f, "succeeded('{}')", pattern.as_str()),
        }
    }
}

fn write_call(f: &mut fmt::Formatter<'_>, function: Function, arguments: &[Expr]) -> fmt::Result {
    let name = function.signature().name;
    match arguments {
        [receiver, ..] if function.signature().is_method() => write!(f, "{receiver}.{name}(…)"),
        [only] => write!(f, "{name}({only})"),
        [first, ..] => write!(f, "{name}({first}, …)"),
        [] => write!(f, "{name}()"),
    }
}

//! Turns CEL's syntax tree into ours, and refuses every name that is not known.

use std::fmt::Display;
use std::ops::Range;

use cel::common::ast::operators as op;
use cel::common::ast::{self, CallExpr, ComprehensionExpr, EntryExpr, IdedExpr, LiteralValue};
use cel::parser::{ParseErrors, PrattParser};
use safenode_sdk::Glob;

use super::functions::{self, Function, re2};
use super::number;
use super::syntax::{Expr, Loop, LoopKind, Operator, Variable};
use super::value::Kind;
use crate::node::unknown;
use crate::rules::Pattern;

const MAX_SOURCE_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 32;
/// A chain such as `1 + 1 + …` nests without brackets, and its tree is dropped recursively.
const MAX_OPERATORS: usize = 1500;
/// The parser recurses for each link of `a ? b : c ? d : …`, and does not count that as depth.
const MAX_CHOICES: usize = 200;

const TYPE_NAMES: [(&str, Kind); 6] = [
    ("null_type", Kind::Null),
    ("bool", Kind::Bool),
    ("number", Kind::Number),
    ("string", Kind::Text),
    ("list", Kind::List),
    ("map", Kind::Map),
];

/// What is wrong with an expression's text.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub message: String,
    /// The bytes of the text to point at, if the mistake has a place.
    pub place: Option<Range<usize>>,
}

/// What an expression needs of the run's history.
#[derive(Debug, Default)]
pub(super) struct Uses {
    pub labels: bool,
    pub successes: Vec<Glob>,
}

pub(super) fn compile(source: &str) -> Result<(Expr, Uses), Mistake> {
    let mut compiler = Compiler {
        source,
        loop_variables: Vec::new(),
        depth: 0,
        uses: Uses::default(),
    };
    if is_too_long(source) {
        return Err(compiler.mistake("the expression is too long; split it among several rules"));
    }
    let parser = PrattParser::new()
        .max_recursion_depth(MAX_DEPTH as u16)
        .enable_ident_escape_syntax(true);
    let tree = parser
        .parse(source)
        .map_err(|errors| syntax_mistake(source, &errors))?;
    let root = compiler.expr(&tree)?;
    Ok((root, compiler.uses))
}

fn is_too_long(source: &str) -> bool {
    let marks = source.matches(['+', '-', '*', '/', '%', '.', '[', '<', '>', '=', '!']);
    let operators = marks.count() + source.matches("in").count();
    source.len() > MAX_SOURCE_BYTES
        || operators > MAX_OPERATORS
        || source.matches('?').count() > MAX_CHOICES
}

fn syntax_mistake(source: &str, errors: &ParseErrors) -> Mistake {
    let mut errors = errors.errors.iter();
    let with_place = errors.clone().find(|error| error.pos.0 > 0);
    let Some(error) = with_place.or(errors.next()) else {
        return Mistake {
            message: "the expression cannot be read".into(),
            place: None,
        };
    };
    let (line, column) = error.pos;
    let place = character_at(source, line.unsigned_abs(), column.unsigned_abs());
    let marked = place.clone().and_then(|place| source.get(place));
    let message = match marked {
        Some("=") => "`=` is no operator; compare with `==`".into(),
        Some("&" | "|") => "write `&&` for and, and `||` for or".into(),
        Some("“" | "”" | "‘" | "’") => "this is a curly quote; write ' or \"".into(),
        _ if error.msg.contains("expecting <EOF>") => {
            "an operator is missing here; write `&&` for and, `||` for or, and `!` for not".into()
        }
        _ => {
            let why = error.msg.trim_start_matches("Syntax error: ");
            format!(
                "the expression cannot be read: {}",
                why.replace("<EOF>", "the end")
            )
        }
    };
    Mistake { message, place }
}

/// The character at a line and a byte in it, which count from 1, or the last one if that is past
/// the end.
fn character_at(source: &str, line: usize, column: usize) -> Option<Range<usize>> {
    let earlier_lines = source.split_inclusive('\n').take(line.checked_sub(1)?);
    let offset = earlier_lines.map(str::len).sum::<usize>() + column.checked_sub(1)?;
    let mut characters = source.trim_end().char_indices();
    let (start, character) = characters.rfind(|(start, _)| *start <= offset)?;
    Some(start..start + character.len_utf8())
}

struct Compiler<'a> {
    source: &'a str,
    /// From the outermost loop to the innermost.
    loop_variables: Vec<String>,
    depth: usize,
    uses: Uses,
}

impl Compiler<'_> {
    fn mistake(&self, message: impl Display) -> Mistake {
        Mistake {
            message: message.to_string(),
            place: None,
        }
    }

    /// A mistake at the first place where `word` stands on its own. The parser keeps no places.
    fn mistake_at(&self, word: &str, message: impl Display) -> Mistake {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut places = self.source.match_indices(word);
        let found = places.find(|(start, _)| {
            let (before, rest) = self.source.split_at(*start);
            let (_, after) = rest.split_at(word.len());
            !before.ends_with(is_in_word) && !after.starts_with(is_in_word)
        });
        Mistake {
            message: message.to_string(),
            place: found.map(|(start, _)| start..start + word.len()),
        }
    }

    fn expr(&mut self, tree: &IdedExpr) -> Result<Expr, Mistake> {
        if self.depth == MAX_DEPTH {
            return Err(self.mistake("the expression is nested over 32 levels deep"));
        }
        self.depth += 1;
        let expr = self.node(&tree.expr);
        self.depth -= 1;
        expr
    }

    fn boxed(&mut self, tree: &IdedExpr) -> Result<Box<Expr>, Mistake> {
        self.expr(tree).map(Box::new)
    }

    fn each<'t>(
        &mut self,
        trees: impl IntoIterator<Item = &'t IdedExpr>,
    ) -> Result<Vec<Expr>, Mistake> {
        trees.into_iter().map(|tree| self.expr(tree)).collect()
    }

    fn node(&mut self, node: &ast::Expr) -> Result<Expr, Mistake> {
        match node {
            ast::Expr::Literal(literal) => self.literal(literal),
            ast::Expr::Ident(name) => self.name(name),
            ast::Expr::List(list) => self.each(&list.elements).map(Expr::List),
            ast::Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        entries.push((self.expr(&entry.key)?, self.expr(&entry.value)?));
                    }
                }
                Ok(Expr::Map(entries))
            }
            ast::Expr::Select(select) if select.test => Ok(Expr::Has(
                self.boxed(&select.operand)?,
                select.field.clone(),
            )),
            ast::Expr::Select(select) => Ok(Expr::Field(
                self.boxed(&select.operand)?,
                select.field.clone(),
            )),
            ast::Expr::Call(call) => self.operator_or_call(call),
            ast::Expr::Comprehension(comprehension) => self.loop_of(comprehension),
            ast::Expr::Struct(_) | ast::Expr::Unspecified => {
                Err(self.mistake("protocol buffer messages cannot be used in a policy"))
            }
        }
    }

    fn literal(&self, literal: &LiteralValue) -> Result<Expr, Mistake> {
        Ok(match literal {
            LiteralValue::Null => Expr::Null,
            LiteralValue::Boolean(value) => Expr::Bool(**value),
            LiteralValue::Int(number) => Expr::Number((**number).into()),
            LiteralValue::UInt(number) => Expr::Number((**number).into()),
            LiteralValue::Double(number) => match number::from_f64(**number) {
                Some(number) => Expr::Number(number),
                None => return Err(self.mistake("a number does not fit in 28 digits")),
            },
            LiteralValue::String(text) => Expr::Text(text.inner().to_owned()),
            LiteralValue::Bytes(_) => return Err(self.mistake("JSON has no bytes; write text")),
        })
    }

    fn name(&mut self, name: &str) -> Result<Expr, Mistake> {
        if let Some(depth) = self.loop_variables.iter().rposition(|known| known == name) {
            let name = name.to_owned();
            return Ok(Expr::Item { name, depth });
        }
        if let Some(variable) = Variable::ALL.into_iter().find(|known| known.name() == name) {
            self.uses.labels |= variable == Variable::Labels;
            return Ok(Expr::Variable(variable));
        }
        if let Some((_, kind)) = TYPE_NAMES.iter().find(|(known, _)| *known == name) {
            return Ok(Expr::Type(*kind));
        }
        if matches!(name, "int" | "uint" | "double") {
            return Err(self.mistake_at(name, "all numbers have one type; write `number`"));
        }
        let mut known = Vec::from(Variable::ALL.map(Variable::name));
        known.extend(self.loop_variables.iter().map(String::as_str));
        Err(self.mistake_at(name, unknown("variable", name, &known)))
    }

    fn operator_or_call(&mut self, call: &CallExpr) -> Result<Expr, Mistake> {
        let name = call.func_name.as_str();
        Ok(match (name, call.args.as_slice()) {
            (op::LOGICAL_AND, operands) => Expr::And(self.each(operands)?),
            (op::LOGICAL_OR, operands) => Expr::Or(self.each(operands)?),
            (op::LOGICAL_NOT, [operand]) => Expr::Not(self.boxed(operand)?),
            (op::NEGATE, [operand]) => Expr::Negate(self.boxed(operand)?),
            (op::CONDITIONAL, [condition, then, otherwise]) => {
                let parts = [
                    self.expr(condition)?,
                    self.expr(then)?,
                    self.expr(otherwise)?,
                ];
                Expr::Choice(Box::new(parts))
            }
            (op::INDEX, [container, key]) => match self.expr(key)? {
                Expr::Text(name) => Expr::Field(self.boxed(container)?, name),
                key => Expr::Index(self.boxed(container)?, Box::new(key)),
            },
            (_, [left, right]) if let Some(operator) = operator_named(name) => {
                binary(operator, self.boxed(left)?, self.boxed(right)?)
            }
            _ => self.call(call)?,
        })
    }

    fn call(&mut self, call: &CallExpr) -> Result<Expr, Mistake> {
        let name = call.func_name.as_str();
        let receiver = call.target.as_deref();
        let count = call.args.len() + usize::from(receiver.is_some());
        let function = functions::find(name, receiver.is_some(), count)
            .map_err(|why| self.mistake_at(name, why))?;
        let mut arguments = self.each(receiver.into_iter().chain(&call.args))?;

        let Some(Expr::Text(last)) = arguments.last() else {
            if matches!(function, Function::Matches | Function::Succeeded) {
                let why = format!("the pattern of `{name}` must be written out, in quotes");
                return Err(self.mistake_at(name, why));
            }
            return Ok(Expr::Call(function, arguments));
        };
        let last = last.clone();
        let refuse = |why: &dyn Display| self.mistake_at(&last, why);
        functions::check_literal(function, count, &last).map_err(|why| refuse(&why))?;
        Ok(match function {
            Function::Matches => {
                let pattern = Pattern::parse(&re2::to_rust(&last))
                    .map_err(|why| refuse(&format_args!("the pattern is invalid: {why}")))?;
                Expr::Matches(Box::new(arguments.swap_remove(0)), Box::new(pattern))
            }
            Function::Glob => Expr::Glob(Box::new(arguments.swap_remove(0)), Glob::new(last)),
            Function::Succeeded => {
                let tool = Glob::new(last.trim());
                self.uses.successes.push(tool.clone());
                Expr::Succeeded(tool)
            }
            _ => Expr::Call(function, arguments),
        })
    }

    /// The parser has expanded a macro into a general fold, from which this reads it back.
    fn loop_of(&mut self, fold: &ComprehensionExpr) -> Result<Expr, Mistake> {
        let Some((kind, test, output)) = macro_parts(fold) else {
            return Err(self.mistake("this kind of loop cannot be used in a policy"));
        };
        let over = self.expr(&fold.iter_range)?;
        self.loop_variables.push(fold.iter_var.clone());
        let test = test.map(|test| self.expr(test)).transpose()?;
        let output = output.map(|output| self.expr(output)).transpose()?;
        self.loop_variables.pop();
        Ok(Expr::Loop(Box::new(Loop {
            kind,
            over,
            test,
            output,
        })))
    }
}

fn operator_named(name: &str) -> Option<Operator> {
    let mut operators = Operator::ALL.into_iter();
    operators.find(|operator| op::find_operator(operator.symbol()) == Some(name))
}

fn binary(operator: Operator, left: Box<Expr>, right: Box<Expr>) -> Expr {
    let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
    let is_null = match (&*left, &*right) {
        (_, Expr::Null) if is_equality => Expr::IsNull(left),
        (Expr::Null, _) if is_equality => Expr::IsNull(right),
        _ => return Expr::Binary(operator, left, right),
    };
    match operator {
        Operator::Equal => is_null,
        _ => Expr::Not(Box::new(is_null)),
    }
}

/// A macro's kind, its test and its output.
type MacroParts<'t> = (LoopKind, Option<&'t IdedExpr>, Option<&'t IdedExpr>);

fn macro_parts(fold: &ComprehensionExpr) -> Option<MacroParts<'_>> {
    let ast::Expr::Call(step) = &fold.loop_step.expr else {
        return None;
    };
    let collects = matches!(fold.accu_init.expr, ast::Expr::List(_));
    match (step.func_name.as_str(), step.args.as_slice()) {
        (op::LOGICAL_AND, [_, test]) => Some((LoopKind::All, Some(test), None)),
        (op::LOGICAL_OR, [_, test]) => Some((LoopKind::Exists, Some(test), None)),
        (op::ADD, _) => Some((LoopKind::Collect, None, Some(appended(&fold.loop_step)?))),
        (op::CONDITIONAL, [test, step, _]) if collects => {
            Some((LoopKind::Collect, Some(test), Some(appended(step)?)))
        }
        (op::CONDITIONAL, [test, _, _]) => Some((LoopKind::ExistsOne, Some(test), None)),
        _ => None,
    }
}

/// The `item` in `result + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    if let ast::Expr::Call(addition) = &step.expr
        && let ast::Expr::List(list) = &addition.args.last()?.expr
    {
        return list.elements.first();
    }
    None
}

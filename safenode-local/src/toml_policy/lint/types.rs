//! Follows the types through a rule's expressions, to find what would deny every call or none.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::did_you_mean;
use super::guards::{self, Guard};
use super::schema::{Member, Schema};
use crate::condition::{
    Expr, Function, Kind, Loop, LoopKind, Operator, Variable, number_from_json,
};
use crate::toml_policy::LoadedRule;

#[derive(Default)]
pub(super) struct Findings {
    pub messages: BTreeSet<String>,
    /// The fields that the rule reads, and that the tool lacks.
    pub absent_fields: BTreeMap<String, Absence>,
    pub reads_tool_name: bool,
}

pub(super) struct Absence {
    /// The end of a sentence that suggests another field.
    pub hint: String,
    /// Whether the rule reads the field without asking if it is there.
    pub denies: bool,
}

/// What is known of an expression's value.
#[derive(Clone, Default)]
struct Shape<'a> {
    /// Empty if it may be of any type.
    kinds: Vec<Kind>,
    schema: Option<Schema<'a>>,
}

impl<'a> Shape<'a> {
    fn of(kind: Kind) -> Self {
        Self {
            kinds: vec![kind],
            schema: None,
        }
    }

    fn of_schema(schema: Option<Schema<'a>>) -> Self {
        Self {
            kinds: schema.as_ref().map(Schema::kinds).unwrap_or_default(),
            schema,
        }
    }

    fn items(&self) -> Self {
        Self::of_schema(self.schema.as_ref().and_then(Schema::items))
    }

    /// Its type, if it cannot be any of `wanted`.
    fn misfit(&self, wanted: &[Kind]) -> Option<Kind> {
        let may_fit = wanted.is_empty() || self.kinds.iter().any(|kind| wanted.contains(kind));
        self.kinds.first().copied().filter(|_| !may_fit)
    }
}

/// Checks a rule for a tool with this schema, in a policy that gives runs these labels.
pub(super) fn check(rule: &LoadedRule, schema: Option<&Value>, labels: &[&str]) -> Findings {
    let mut checker = Checker {
        arguments: schema.map(Schema::of_document),
        labels,
        guards: Vec::new(),
        items: Vec::new(),
        findings: Findings::default(),
    };
    if let Some(when) = &rule.when {
        checker.expect(when.root(), &[Kind::Bool]);
    }
    if let Some(counter) = &rule.effect.counter {
        if let Some(when) = &rule.when {
            guards::add(when.root(), true, &mut checker.guards);
        }
        if let Some(sum) = &counter.sum {
            checker.expect(sum.root(), &[Kind::Number]);
        }
        if let Some(per) = &counter.per {
            checker.expect(per.root(), &[Kind::Text, Kind::Number, Kind::List]);
        }
    }
    checker.findings
}

struct Checker<'a> {
    arguments: Option<Schema<'a>>,
    labels: &'a [&'a str],
    guards: Vec<Guard>,
    /// The item of each loop that is being checked, from the outermost.
    items: Vec<Shape<'a>>,
    findings: Findings,
}

impl<'a> Checker<'a> {
    fn report(&mut self, message: String) {
        self.findings.messages.insert(message);
    }

    fn expect(&mut self, expr: &Expr, wanted: &[Kind]) -> Shape<'a> {
        let shape = self.shape(expr);
        if let (Some(found), Some(wanted)) = (shape.misfit(wanted), wanted.first()) {
            self.report(format!(
                "`{expr}` is {found}, not {wanted}, so the rule denies"
            ));
        }
        shape
    }

    fn shape(&mut self, expr: &Expr) -> Shape<'a> {
        let kind = match expr {
            Expr::Null => Kind::Null,
            Expr::Bool(_) | Expr::Succeeded(_) => Kind::Bool,
            Expr::Number(_) => Kind::Number,
            Expr::Text(_) => Kind::Text,
            Expr::Type(_) => Kind::Type,
            Expr::List(items) => self.visit_all(items, Kind::List),
            Expr::Map(entries) => {
                let parts = entries.iter().flat_map(|(key, value)| [key, value]);
                self.visit_all(parts, Kind::Map)
            }
            Expr::Variable(variable) => return self.variable(*variable),
            Expr::Item { depth, .. } => return self.items.get(*depth).cloned().unwrap_or_default(),
            Expr::Field(object, name) => return self.read_field(object, name),
            Expr::Has(object, name) => self.probe_field(object, name),
            Expr::IsNull(operand) => match &**operand {
                Expr::Field(object, name) => self.probe_field(object, name),
                other => self.visit_all([other], Kind::Bool),
            },
            Expr::Index(container, key) => {
                self.shape(key);
                return self.expect(container, &[Kind::List, Kind::Map]).items();
            }
            Expr::Not(operand) => self.operand(operand, Kind::Bool, Kind::Bool),
            Expr::Negate(operand) => self.operand(operand, Kind::Number, Kind::Number),
            Expr::Matches(text, _) | Expr::Glob(text, _) => {
                self.operand(text, Kind::Text, Kind::Bool)
            }
            Expr::And(operands) => self.logic(expr, operands, true),
            Expr::Or(operands) => self.logic(expr, operands, false),
            Expr::Choice(parts) => return self.choice(parts),
            Expr::Binary(operator, left, right) => {
                return self.binary(expr, *operator, left, right);
            }
            Expr::Loop(each) => self.run_loop(each),
            Expr::Call(function, arguments) => return self.call(*function, arguments),
        };
        Shape::of(kind)
    }

    fn visit_all<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>, gives: Kind) -> Kind {
        for part in parts {
            self.shape(part);
        }
        gives
    }

    fn operand(&mut self, operand: &Expr, takes: Kind, gives: Kind) -> Kind {
        self.expect(operand, &[takes]);
        gives
    }

    fn variable(&mut self, variable: Variable) -> Shape<'a> {
        self.findings.reads_tool_name |= variable == Variable::Tool;
        match variable {
            Variable::Args => Shape {
                kinds: vec![Kind::Map],
                schema: self.arguments.clone(),
            },
            Variable::Context => Shape::of(Kind::Map),
            Variable::Tool | Variable::Server | Variable::Run => Shape::of(Kind::Text),
            Variable::Labels => Shape::of(Kind::List),
            Variable::Now => Shape::of(Kind::Time),
        }
    }

    /// The field's schema and whether it is required, if the object's schema says.
    fn member(&mut self, object: &Expr, name: &str, denies: bool) -> Option<(Schema<'a>, bool)> {
        match self.expect(object, &[Kind::Map]).schema?.member(name) {
            Member::Known {
                schema,
                is_required,
            } => return Some((schema, is_required)),
            Member::Absent(others) => {
                let hint = did_you_mean(name, &others);
                let entry = self
                    .findings
                    .absent_fields
                    .entry(format!("{object}.{name}"));
                entry.or_insert(Absence { hint, denies }).denies |= denies;
            }
            Member::Unknown => {}
        }
        None
    }

    fn probe_field(&mut self, object: &Expr, name: &str) -> Kind {
        self.member(object, name, false);
        Kind::Bool
    }

    fn read_field(&mut self, object: &Expr, name: &str) -> Shape<'a> {
        let field = format!("{object}.{name}");
        let mut guards = self.guards.iter().filter(|guard| guard.field == field);
        let is_there = guards.clone().next().is_some();
        let is_not_null = guards.any(|guard| guard.is_not_null);
        let Some((schema, is_required)) = self.member(object, name, !is_there) else {
            return Shape::default();
        };
        let mut shape = Shape::of_schema(Some(schema));
        if shape.kinds.contains(&Kind::Null) && !is_not_null {
            self.report(format!(
                "`{field}` may be null, which denies; to allow that, ask `{field} != null` first"
            ));
        } else if !is_required && !is_there {
            self.report(format!(
                "`{field}` is optional, and a call without it is denied; to allow one, ask \
                 `has({field})` first"
            ));
        }
        shape.kinds.retain(|kind| *kind != Kind::Null);
        shape
    }

    /// Runs `check` with what follows from `condition` having this value.
    fn assuming<T>(
        &mut self,
        condition: &Expr,
        value: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let known_before = self.guards.len();
        guards::add(condition, value, &mut self.guards);
        let result = check(self);
        self.guards.truncate(known_before);
        result
    }

    /// An operand matters only if all the others have the value `undecided`.
    fn logic(&mut self, whole: &Expr, operands: &[Expr], undecided: bool) -> Kind {
        self.assuming(whole, undecided, |checker| {
            for operand in operands {
                checker.expect(operand, &[Kind::Bool]);
            }
        });
        Kind::Bool
    }

    fn choice(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Shape<'a> {
        self.expect(condition, &[Kind::Bool]);
        let then = self.assuming(condition, true, |checker| checker.shape(then));
        let otherwise = self.assuming(condition, false, |checker| checker.shape(otherwise));
        if then.kinds != otherwise.kinds {
            return Shape::default();
        }
        Shape {
            kinds: then.kinds,
            schema: None,
        }
    }

    fn binary(&mut self, whole: &Expr, operator: Operator, left: &Expr, right: &Expr) -> Shape<'a> {
        let left_shape = self.shape(left);
        if operator == Operator::In {
            self.membership(whole, left, &left_shape, right);
            return Shape::of(Kind::Bool);
        }
        let right_shape = self.shape(right);
        let is_temporal = |shape: &Shape<'_>| shape.misfit(&[Kind::Time, Kind::Duration]).is_none();
        match operator {
            Operator::Add | Operator::Subtract
                if is_temporal(&left_shape) && is_temporal(&right_shape) =>
            {
                return Shape::default();
            }
            Operator::Equal | Operator::NotEqual => {
                self.check_normal_form(left, right);
                self.check_normal_form(right, left);
                self.check_choice(left, &left_shape, right);
                self.check_choice(right, &right_shape, left);
            }
            _ => {}
        }
        self.check_same_kind(whole, &left_shape, &right_shape);
        match operator {
            Operator::Add => Shape {
                kinds: left_shape.kinds,
                schema: None,
            },
            Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder => {
                Shape::of(Kind::Number)
            }
            _ => Shape::of(Kind::Bool),
        }
    }

    fn membership(&mut self, whole: &Expr, needle: &Expr, shape: &Shape<'a>, container: &Expr) {
        let items = self.expect(container, &[Kind::List, Kind::Map]).items();
        self.check_same_kind(whole, shape, &items);
        self.check_choice(container, &items, needle);
        self.check_normal_form(container, needle);
        match (needle, container) {
            (_, Expr::List(options)) => {
                for option in options {
                    let option_shape = self.shape(option);
                    self.check_same_kind(whole, shape, &option_shape);
                    self.check_choice(needle, shape, option);
                    self.check_normal_form(needle, option);
                }
            }
            (Expr::Text(label), Expr::Variable(Variable::Labels))
                if !self.labels.contains(&label.as_str()) =>
            {
                let hint = did_you_mean(label, self.labels);
                self.report(format!(
                    "no rule of this policy gives the label `{label}`{hint}"
                ));
            }
            _ => {}
        }
    }

    fn check_same_kind(&mut self, whole: &Expr, left: &Shape<'_>, right: &Shape<'_>) {
        if let (Some(left), Some(right)) = (left.misfit(&right.kinds), right.kinds.first()) {
            self.report(format!(
                "`{whole}` has {left} on one side and {right} on the other, so the rule denies"
            ));
        }
    }

    /// Reports a literal that a function which gives names in one form can never give.
    fn check_normal_form(&mut self, call: &Expr, literal: &Expr) {
        let (Expr::Call(function, _), Expr::Text(text)) = (call, literal) else {
            return;
        };
        let has_capital = text.contains(char::is_uppercase);
        let form = match function {
            Function::SqlTables if has_capital || text.contains('.') => "without a schema",
            Function::Host | Function::Domain | Function::Addresses
                if has_capital || !text.is_ascii() || text.contains(['/', '*']) =>
            {
                "whole and in ASCII"
            }
            _ => return,
        };
        self.report(format!(
            "`{call}` never gives {literal}: its names are in lower case, {form}"
        ));
    }

    /// Reports a literal that is none of the values which the field's schema lists.
    fn check_choice(&mut self, field: &Expr, shape: &Shape<'_>, literal: &Expr) {
        let Some(choices) = shape.schema.as_ref().and_then(Schema::choices) else {
            return;
        };
        let is_possible = choices.iter().any(|choice| match (literal, choice) {
            (Expr::Text(text), Value::String(choice)) => text == choice,
            (Expr::Number(number), Value::Number(choice)) => {
                number_from_json(choice) == Some(*number)
            }
            (Expr::Text(_) | Expr::Number(_), _) => false,
            _ => true,
        });
        if !is_possible {
            let choices: Vec<String> = choices.iter().map(ToString::to_string).collect();
            let choices = choices.join(", ");
            self.report(format!(
                "`{field}` never has the value {literal}, only {choices}"
            ));
        }
    }

    fn run_loop(&mut self, each: &Loop) -> Kind {
        let over = self.expect(&each.over, &[Kind::List, Kind::Map]);
        self.items.push(over.items());
        if let Some(test) = &each.test {
            self.expect(test, &[Kind::Bool]);
        }
        if let Some(output) = &each.output {
            let test = each.test.as_ref().unwrap_or(&Expr::Null);
            self.assuming(test, true, |checker| checker.shape(output));
        }
        self.items.pop();
        match each.kind {
            LoopKind::Collect => Kind::List,
            _ => Kind::Bool,
        }
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> Shape<'a> {
        let signature = function.signature();
        for (argument, wanted) in arguments.iter().zip(signature.takes) {
            self.expect(argument, wanted);
        }
        signature.gives.map(Shape::of).unwrap_or_default()
    }
}

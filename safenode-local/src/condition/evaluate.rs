//! Evaluates an expression's tree.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::fault::{Fault, Problem};
use super::scope::Scope;
use super::syntax::{Expr, Loop, LoopKind, Operator};
use super::value::{List, Map, Text, Value};

/// A regular expression may read each byte several times.
const REGEX_WORK: usize = 8;

/// Keeps the answer of `&&`, `||`, `all` or `exists`. As in CEL, an operand that settles the answer
/// does so whatever the others would have been, so their order never matters.
struct Vote<'a> {
    /// The value that settles it: false for `&&` and `all`.
    decisive: bool,
    first_fault: Option<Fault<'a>>,
}

impl<'a> Vote<'a> {
    fn new(decisive: bool) -> Self {
        Self {
            decisive,
            first_fault: None,
        }
    }

    /// Whether this operand settles the answer.
    fn is_settled_by(&mut self, operand: Result<bool, Fault<'a>>) -> Result<bool, Fault<'a>> {
        match operand {
            Ok(value) => Ok(value == self.decisive),
            Err(fault) if fault.is_final() => Err(fault),
            Err(fault) => {
                self.first_fault.get_or_insert(fault);
                Ok(false)
            }
        }
    }

    /// The answer when no operand has settled it.
    fn unsettled(self) -> Result<bool, Fault<'a>> {
        match self.first_fault {
            Some(fault) => Err(fault),
            None => Ok(!self.decisive),
        }
    }
}

impl<'a> Scope<'a> {
    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Result<Value<'a>, Fault<'a>> {
        let blame = |problem| Fault::new(expr, problem);
        self.spend(1).map_err(blame)?;
        match expr {
            Expr::Null | Expr::Bool(_) | Expr::Number(_) | Expr::Text(_) | Expr::Type(_) => {
                Value::constant(expr).ok_or(blame(Problem::Missing))
            }
            Expr::List(items) => self.make_list(expr, items),
            Expr::Map(entries) => self.make_map(expr, entries),
            Expr::Variable(variable) => self.variable(*variable).map_err(blame),
            Expr::Item { depth, .. } => {
                let item = self.items.get(*depth);
                item.cloned().ok_or(blame(Problem::Missing))
            }
            Expr::Field(..) | Expr::Index(..) => {
                self.optional(expr)?.ok_or(blame(Problem::Missing))
            }
            Expr::Has(object, name) => {
                let object = self.map(object)?;
                let has = self.has_member(&object, name).map_err(blame)?;
                Ok(Value::Bool(has))
            }
            Expr::IsNull(operand) => {
                let value = self.optional(operand)?;
                Ok(Value::Bool(matches!(value, None | Some(Value::Null))))
            }
            Expr::Not(operand) => Ok(Value::Bool(!self.truth(operand)?)),
            Expr::Negate(operand) => Ok(Value::Number(-self.number(operand)?)),
            Expr::And(operands) => self.logic(operands, false).map(Value::Bool),
            Expr::Or(operands) => self.logic(operands, true).map(Value::Bool),
            Expr::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                let chosen = if self.truth(condition)? {
                    then
                } else {
                    otherwise
                };
                self.evaluate(chosen)
            }
            Expr::Binary(operator, left, right) => self.binary(expr, *operator, left, right),
            Expr::Loop(each) => self.run_loop(each),
            Expr::Call(function, arguments) => self.call(expr, *function, arguments),
            Expr::Matches(text, pattern) => {
                let text = self.text(text)?;
                self.spend_on_bytes(text.len() * REGEX_WORK)
                    .map_err(blame)?;
                let too_large =
                    Problem::Is("a pattern that is too large for text that is not ASCII");
                let is_match = pattern.is_match(&text).ok_or(blame(too_large))?;
                Ok(Value::Bool(is_match))
            }
            Expr::Glob(text, pattern) => {
                let text = self.text(text)?;
                self.glob(&text, pattern).map_err(blame)
            }
            Expr::Succeeded(tool) => self.has_succeeded(tool).map(Value::Bool).map_err(blame),
        }
    }

    pub(super) fn truth(&mut self, expr: &'a Expr) -> Result<bool, Fault<'a>> {
        match self.evaluate(expr)? {
            Value::Bool(value) => Ok(value),
            other => Err(Fault::new(expr, other.is_not("true or false"))),
        }
    }

    pub(super) fn number(&mut self, expr: &'a Expr) -> Result<Decimal, Fault<'a>> {
        match self.evaluate(expr)? {
            Value::Number(number) => Ok(number),
            other => Err(Fault::new(expr, other.is_not("a number"))),
        }
    }

    /// The text, which is paid for as if it were read once.
    pub(super) fn text(&mut self, expr: &'a Expr) -> Result<Text<'a>, Fault<'a>> {
        let blame = |problem| Fault::new(expr, problem);
        match self.evaluate(expr)? {
            Value::Text(text) => {
                self.spend_on_bytes(text.len()).map_err(blame)?;
                Ok(text)
            }
            other => Err(blame(other.is_not("text"))),
        }
    }

    fn map(&mut self, expr: &'a Expr) -> Result<Map<'a>, Fault<'a>> {
        match self.evaluate(expr)? {
            Value::Map(map) => Ok(map),
            other => Err(Fault::new(expr, other.is_not("an object"))),
        }
    }

    /// The value, or `None` for a field, a key or an index that is not there.
    fn optional(&mut self, expr: &'a Expr) -> Result<Option<Value<'a>>, Fault<'a>> {
        let blame = |problem| Fault::new(expr, problem);
        match expr {
            Expr::Field(object, name) => {
                let object = self.map(object)?;
                self.member(&object, name).map_err(blame)
            }
            Expr::Index(container, key) => match self.evaluate(container)? {
                Value::Map(map) => {
                    let key = self.evaluate(key)?;
                    self.entry(&map, &key).map_err(blame)
                }
                Value::List(list) => {
                    let index = Some(self.number(key)?).filter(Decimal::is_integer);
                    let Some(index) = index.and_then(|index| index.to_usize()) else {
                        return Err(Fault::new(key, Problem::Is("not a place in a list")));
                    };
                    if index >= list.len() {
                        return Ok(None);
                    }
                    self.item(&list, index).map(Some).map_err(blame)
                }
                other => Err(Fault::new(container, other.is_not("a list or an object"))),
            },
            _ => self.evaluate(expr).map(Some),
        }
    }

    fn make_list(&mut self, expr: &'a Expr, items: &'a [Expr]) -> Result<Value<'a>, Fault<'a>> {
        if items.iter().all(|item| Value::constant(item).is_some()) {
            self.spend(items.len())
                .map_err(|problem| Fault::new(expr, problem))?;
            return Ok(Value::List(List::Constants(items)));
        }
        let mut made = Vec::new();
        for item in items {
            made.push(self.evaluate(item)?);
        }
        Ok(Value::made_list(made))
    }

    fn make_map(
        &mut self,
        expr: &'a Expr,
        entries: &'a [(Expr, Expr)],
    ) -> Result<Value<'a>, Fault<'a>> {
        let mut made: Vec<(Value<'a>, Value<'a>)> = Vec::new();
        for (key_expr, value) in entries {
            let key = self.evaluate(key_expr)?;
            if !matches!(key, Value::Text(_) | Value::Number(_) | Value::Bool(_)) {
                return Err(Fault::new(key_expr, key.is_not("a key")));
            }
            for (earlier, _) in &made {
                if self.equal(earlier, &key) == Ok(true) {
                    return Err(Fault::new(
                        expr,
                        Problem::Is("an object with one key twice"),
                    ));
                }
            }
            made.push((key, self.evaluate(value)?));
        }
        Ok(Value::Map(Map::Made(made.into())))
    }

    fn binary(
        &mut self,
        expr: &'a Expr,
        operator: Operator,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Result<Value<'a>, Fault<'a>> {
        let left_value = self.present(left)?;
        let right_value = self.present(right)?;
        let result = self.apply(operator, &left_value, &right_value);
        result.map_err(|problem| Fault::new(expr, problem))
    }

    /// An operand. Two nulls are not equal, since both values may be unknown.
    fn present(&mut self, expr: &'a Expr) -> Result<Value<'a>, Fault<'a>> {
        match self.evaluate(expr)? {
            Value::Null => Err(Fault::new(expr, Problem::Is("null"))),
            value => Ok(value),
        }
    }

    fn logic(&mut self, operands: &'a [Expr], decisive: bool) -> Result<bool, Fault<'a>> {
        let mut vote = Vote::new(decisive);
        for operand in operands {
            if vote.is_settled_by(self.truth(operand))? {
                return Ok(decisive);
            }
        }
        vote.unsettled()
    }

    fn run_loop(&mut self, each: &'a Loop) -> Result<Value<'a>, Fault<'a>> {
        let blame = |problem| Fault::new(&each.over, problem);
        let list = match self.evaluate(&each.over)? {
            Value::List(list) => list,
            Value::Map(map) => self.keys(&map).map_err(blame)?,
            other => return Err(blame(other.is_not("a list"))),
        };
        if let LoopKind::All | LoopKind::Exists = each.kind {
            let decisive = each.kind == LoopKind::Exists;
            let mut vote = Vote::new(decisive);
            for index in 0..list.len() {
                let passes = self.visit(each, &list, index).map(|kept| kept.is_some());
                if vote.is_settled_by(passes)? {
                    return Ok(Value::Bool(decisive));
                }
            }
            return vote.unsettled().map(Value::Bool);
        }
        let mut kept = Vec::new();
        for index in 0..list.len() {
            kept.extend(self.visit(each, &list, index)?);
        }
        Ok(match each.kind {
            LoopKind::ExistsOne => Value::Bool(kept.len() == 1),
            _ => Value::made_list(kept),
        })
    }

    /// What the loop makes of one item, or `None` if the item fails its test.
    fn visit(
        &mut self,
        each: &'a Loop,
        list: &List<'a>,
        index: usize,
    ) -> Result<Option<Value<'a>>, Fault<'a>> {
        let item = self.item(list, index);
        self.items
            .push(item.map_err(|problem| Fault::new(&each.over, problem))?);
        let result = self.loop_body(each);
        self.items.pop();
        result
    }

    fn loop_body(&mut self, each: &'a Loop) -> Result<Option<Value<'a>>, Fault<'a>> {
        if let Some(test) = &each.test
            && !self.truth(test)?
        {
            return Ok(None);
        }
        match &each.output {
            Some(output) => self.evaluate(output).map(Some),
            None => Ok(Some(Value::Null)),
        }
    }
}

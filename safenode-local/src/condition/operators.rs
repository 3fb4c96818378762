//! Comparison and arithmetic. Values of different types are never equal or unequal: that is an
//! error.

use std::cmp::Ordering;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;

use super::fault::Problem;
use super::number::OUT_OF_RANGE;
use super::scope::Scope;
use super::syntax::Operator;
use super::value::{List, Map, Value};

const TIME_OUT_OF_RANGE: Problem = Problem::Is("outside the range of times");

impl<'a> Scope<'a> {
    pub(super) fn apply(
        &mut self,
        operator: Operator,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>, Problem> {
        let answer = match operator {
            Operator::Equal => self.equal(left, right)?,
            Operator::NotEqual => !self.equal(left, right)?,
            Operator::Less => self.order(left, right)?.is_lt(),
            Operator::LessOrEqual => self.order(left, right)?.is_le(),
            Operator::Greater => self.order(left, right)?.is_gt(),
            Operator::GreaterOrEqual => self.order(left, right)?.is_ge(),
            Operator::In => match right {
                Value::List(list) => self.position(left, list)?.is_some(),
                Value::Map(map) if let Value::Text(name) = left => self.has_member(map, name)?,
                Value::Map(map) => self.entry(map, left)?.is_some(),
                _ => return Err(mismatch(left, right)),
            },
            _ => return self.arithmetic(operator, left, right),
        };
        Ok(Value::Bool(answer))
    }

    pub(super) fn equal(&mut self, left: &Value<'a>, right: &Value<'a>) -> Result<bool, Problem> {
        self.spend(1)?;
        match (left, right) {
            // Only inside a list or an object, where null is data like any other.
            (Value::Null, Value::Null) => Ok(true),
            (Value::Type(left), Value::Type(right)) => Ok(left == right),
            (Value::List(left), Value::List(right)) => self.equal_lists(left, right),
            (Value::Map(left), Value::Map(right)) => self.equal_maps(left, right),
            _ => self.order(left, right).map(Ordering::is_eq),
        }
    }

    fn equal_lists(&mut self, left: &List<'a>, right: &List<'a>) -> Result<bool, Problem> {
        let mut is_equal = left.len() == right.len();
        // Every pair is compared, so that a pair of different types is found wherever it stands.
        for index in 0..left.len().max(right.len()) {
            let left = self.item_if_any(left, index)?;
            let right = self.item_if_any(right, index)?;
            match (left, right) {
                (Some(left), Some(right)) => is_equal &= self.equal(&left, &right)?,
                // It may turn out to be no word at all.
                (Some(Value::UnknownWord), _) | (_, Some(Value::UnknownWord)) => {
                    return Err(Problem::UnknownWord);
                }
                _ => break,
            }
        }
        Ok(is_equal)
    }

    fn item_if_any(&mut self, list: &List<'a>, index: usize) -> Result<Option<Value<'a>>, Problem> {
        if index >= list.len() {
            return Ok(None);
        }
        self.item(list, index).map(Some)
    }

    fn equal_maps(&mut self, left: &Map<'a>, right: &Map<'a>) -> Result<bool, Problem> {
        let mut is_equal = left.len() == right.len();
        let keys = self.keys(left)?;
        for index in 0..keys.len() {
            let key = self.item(&keys, index)?;
            match (self.entry(left, &key)?, self.entry(right, &key)?) {
                (Some(left), Some(right)) => is_equal &= self.equal(&left, &right)?,
                _ => is_equal = false,
            }
        }
        Ok(is_equal)
    }

    /// Where `wanted` is in the list. It is absent only if every item could be compared with it.
    pub(super) fn position(
        &mut self,
        wanted: &Value<'a>,
        list: &List<'a>,
    ) -> Result<Option<usize>, Problem> {
        let mut first_problem = None;
        for index in 0..list.len() {
            let item = self.item(list, index);
            match item.and_then(|item| self.equal(wanted, &item)) {
                Ok(true) => return Ok(Some(index)),
                Ok(false) => {}
                Err(Problem::TooMuchWork) => return Err(Problem::TooMuchWork),
                Err(problem) => {
                    first_problem.get_or_insert(problem);
                }
            }
        }
        first_problem.map_or(Ok(None), Err)
    }

    fn order(&mut self, left: &Value<'a>, right: &Value<'a>) -> Result<Ordering, Problem> {
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => Ok(left.cmp(right)),
            (Value::Text(left), Value::Text(right)) => {
                self.spend_on_bytes(left.len().min(right.len()))?;
                Ok(str::cmp(left, right))
            }
            (Value::Bool(left), Value::Bool(right)) => Ok(left.cmp(right)),
            (Value::Time(left), Value::Time(right)) => Ok(left.cmp(right)),
            (Value::Duration(left), Value::Duration(right)) => Ok(left.cmp(right)),
            _ => Err(mismatch(left, right)),
        }
    }

    fn arithmetic(
        &mut self,
        operator: Operator,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>, Problem> {
        use Operator::{Add, Subtract};
        match (left, operator, right) {
            (Value::Number(left), _, Value::Number(right)) => {
                calculate(*left, operator, *right).map(Value::Number)
            }
            (Value::Text(left), Add, Value::Text(right)) => {
                self.spend_on_bytes(left.len() + right.len())?;
                Ok(Value::made_text([&**left, &**right].concat()))
            }
            (Value::List(left), Add, Value::List(right)) => {
                let mut items = Vec::new();
                for list in [left, right] {
                    for index in 0..list.len() {
                        items.push(self.item(list, index)?);
                    }
                }
                Ok(Value::made_list(items))
            }
            (Value::Time(time), Add, Value::Duration(duration))
            | (Value::Duration(duration), Add, Value::Time(time)) => {
                as_time(time.checked_add(*duration))
            }
            (Value::Time(time), Subtract, Value::Duration(duration)) => {
                as_time(time.checked_sub(*duration))
            }
            (Value::Time(later), Subtract, Value::Time(earlier)) => {
                Ok(Value::Duration(later.duration_since(*earlier)))
            }
            (Value::Duration(left), Add, Value::Duration(right)) => {
                as_duration(left.checked_add(*right))
            }
            (Value::Duration(left), Subtract, Value::Duration(right)) => {
                as_duration(left.checked_sub(*right))
            }
            _ => Err(mismatch(left, right)),
        }
    }
}

pub(super) fn calculate(
    left: Decimal,
    operator: Operator,
    right: Decimal,
) -> Result<Decimal, Problem> {
    let result = match operator {
        Operator::Divide | Operator::Remainder if right.is_zero() => {
            return Err(Problem::Is("a division by zero"));
        }
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Divide => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.ok_or(OUT_OF_RANGE)
}

fn as_time<'a>(time: Result<Timestamp, jiff::Error>) -> Result<Value<'a>, Problem> {
    time.map(Value::Time).map_err(|_| TIME_OUT_OF_RANGE)
}

fn as_duration<'a>(duration: Option<SignedDuration>) -> Result<Value<'a>, Problem> {
    duration.map(Value::Duration).ok_or(TIME_OUT_OF_RANGE)
}

fn mismatch(left: &Value<'_>, right: &Value<'_>) -> Problem {
    match (left, right) {
        (Value::UnknownWord, _) | (_, Value::UnknownWord) => Problem::UnknownWord,
        _ => Problem::Mismatch(left.kind(), right.kind()),
    }
}

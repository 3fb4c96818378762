//! Turns a value of one type into another.

use jiff::Timestamp;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::time;
use crate::condition::fault::Problem;
use crate::condition::number;
use crate::condition::value::Value;

pub(super) fn to_bool(value: &Value<'_>) -> Result<bool, Problem> {
    match value {
        Value::Bool(value) => Ok(*value),
        Value::Text(text) => match &**text {
            "true" | "True" | "TRUE" | "t" | "1" => Ok(true),
            "false" | "False" | "FALSE" | "f" | "0" => Ok(false),
            _ => Err(Problem::Is("text that says neither true nor false")),
        },
        other => Err(other.is_not("true or false")),
    }
}

pub(super) fn to_number(value: &Value<'_>) -> Result<Decimal, Problem> {
    match value {
        Value::Number(number) => Ok(*number),
        Value::Text(text) => number::from_plain_text(text),
        other => Err(other.is_not("a number")),
    }
}

pub(super) fn to_int(value: &Value<'_>) -> Result<Decimal, Problem> {
    match value {
        Value::Time(time) => Ok(time.as_second().into()),
        Value::Text(text) if text.contains('.') => Err(Problem::Is("not a whole number")),
        other => Ok(to_number(other)?.trunc()),
    }
}

pub(super) fn to_text(value: Value<'_>) -> Result<Value<'_>, Problem> {
    let text = match value {
        Value::Text(_) => return Ok(value),
        Value::Bool(value) => value.to_string(),
        Value::Number(number) => number.normalize().to_string(),
        Value::Time(time) => time.to_string(),
        Value::Duration(duration) => format!("{}s", duration.as_secs_f64()),
        other => return Err(other.is_not("something that can be written as text")),
    };
    Ok(Value::made_text(text))
}

pub(super) fn to_time(value: Value<'_>) -> Result<Value<'_>, Problem> {
    match value {
        Value::Time(_) => Ok(value),
        Value::Text(text) => time::timestamp(&text).map(Value::Time),
        Value::Number(seconds) => {
            let time = seconds.to_i64().map(Timestamp::from_second);
            match time {
                Some(Ok(time)) => Ok(Value::Time(time)),
                _ => Err(Problem::Is("not a time in seconds since 1970")),
            }
        }
        other => Err(other.is_not("a time")),
    }
}

pub(super) fn to_duration(value: Value<'_>) -> Result<Value<'_>, Problem> {
    match value {
        Value::Duration(_) => Ok(value),
        Value::Text(text) => time::duration(&text).map(Value::Duration),
        other => Err(other.is_not("a duration")),
    }
}

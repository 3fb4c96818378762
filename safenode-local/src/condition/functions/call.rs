//! Evaluates a function's arguments, pays for its work, and calls it.

use rust_decimal::Decimal;
use safenode_sdk::Glob;

use super::{Function, commands, convert, host, mail, path, sql};
use crate::condition::fault::{Fault, Problem};
use crate::condition::operators::calculate;
use crate::condition::scope::Scope;
use crate::condition::syntax::{Expr, Operator};
use crate::condition::value::{List, Text, Value};
use crate::shell::Source;

/// How many steps a parser takes for one byte, SQL for its own stack, and a path for its questions
/// to the file system.
const PARSER_STEPS: usize = 1;
const SQL_STEPS: usize = 4;
const SQL_START_STEPS: usize = 2000;
const PATH_STEPS: usize = 400;

impl<'a> Scope<'a> {
    pub(in crate::condition) fn call(
        &mut self,
        call: &'a Expr,
        function: Function,
        arguments: &'a [Expr],
    ) -> Result<Value<'a>, Fault<'a>> {
        let Some((first, rest)) = arguments.split_first() else {
            return Err(Fault::new(call, Problem::Missing));
        };
        let subject = self.evaluate(first)?;
        // Every function's second argument is text.
        let second = rest.first().map(|second| self.text(second)).transpose()?;
        let result = self.call_on(function, subject, second.as_deref());
        result.map_err(|problem| Fault::new(first, problem))
    }

    fn call_on(
        &mut self,
        function: Function,
        subject: Value<'a>,
        second: Option<&str>,
    ) -> Result<Value<'a>, Problem> {
        if let Value::Text(text) = &subject {
            self.spend_on_bytes(text.len())?;
        }
        match (function, &subject) {
            (Function::Dyn, _) => Ok(subject),
            (Function::Type, _) => Ok(Value::Type(subject.kind())),
            (Function::Number, _) => convert::to_number(&subject).map(Value::Number),
            (Function::Bool, _) => convert::to_bool(&subject).map(Value::Bool),
            (Function::Int, _) => convert::to_int(&subject).map(Value::Number),
            (Function::String, _) => convert::to_text(subject),
            (Function::Timestamp, _) => convert::to_time(subject),
            (Function::Duration, _) => convert::to_duration(subject),
            (Function::TimePart(part), _) => part.of(&subject, second).map(Value::Number),
            (Function::Size, Value::List(list)) => Ok(Value::Number(list.len().into())),
            (Function::Size, Value::Map(map)) => Ok(Value::Number(map.len().into())),
            (Function::Sum, Value::List(list)) => self.sum(list),
            (Function::Join, Value::List(list)) => self.join(list, second.unwrap_or_default()),
            (Function::Sum | Function::Join, other) => Err(other.is_not("a list")),
            (Function::Addresses, Value::List(list)) => {
                let texts = self.texts(list)?;
                self.addresses(&texts)
            }
            (Function::Commands, Value::List(list)) => {
                let texts = self.texts(list)?;
                let argv: Vec<&str> = texts.iter().map(|text| &**text).collect();
                self.commands(Source::Argv(&argv))
            }
            (_, Value::Text(text)) => self.call_on_text(function, text, second),
            (_, other) => Err(other.is_not("text")),
        }
    }

    fn call_on_text(
        &mut self,
        function: Function,
        text: &Text<'a>,
        second: Option<&str>,
    ) -> Result<Value<'a>, Problem> {
        let other = second.unwrap_or_default();
        Ok(match function {
            Function::Size => Value::Number(text.chars().count().into()),
            Function::Contains => Value::Bool(text.contains(other)),
            Function::StartsWith => Value::Bool(text.starts_with(other)),
            Function::EndsWith => Value::Bool(text.ends_with(other)),
            Function::LowerAscii => Value::made_text(text.to_ascii_lowercase()),
            Function::UpperAscii => Value::made_text(text.to_ascii_uppercase()),
            Function::Trim => Value::made_text(text.trim()),
            Function::Split => self.split(text, other)?,
            Function::Glob => {
                self.spend(other.len() * PARSER_STEPS)?;
                self.glob(text, &Glob::new(other))?
            }
            Function::Host => {
                self.spend(text.len() * PARSER_STEPS)?;
                Value::made_text(host::of_url(text)?)
            }
            Function::Addresses => self.addresses(std::slice::from_ref(text))?,
            Function::Domain => {
                self.spend(text.len() * PARSER_STEPS)?;
                Value::made_text(mail::domain(text)?)
            }
            Function::Under => {
                self.spend(PATH_STEPS + text.len() + other.len())?;
                let working_folder = self.working_folder()?;
                Value::Bool(path::is_under(text, other, working_folder.as_deref())?)
            }
            Function::SqlReadsOnly => Value::Bool(self.sql(text, second)?.reads_only),
            Function::SqlTables => {
                let tables = self.sql(text, second)?.into_tables()?;
                Value::made_list(tables.into_iter().map(Value::made_text))
            }
            Function::Commands => self.commands(Source::Script(text))?,
            _ => return Err(Problem::Is("text, which this function does not take")),
        })
    }

    pub(in crate::condition) fn glob(
        &mut self,
        text: &str,
        pattern: &Glob,
    ) -> Result<Value<'a>, Problem> {
        // After a star, the rest of the pattern may be tried at each character.
        self.spend_on_bytes(text.len().saturating_mul(pattern.as_str().len()))?;
        Ok(Value::Bool(pattern.matches(text)))
    }

    fn texts(&mut self, list: &List<'a>) -> Result<Vec<Text<'a>>, Problem> {
        let mut texts = Vec::new();
        for index in 0..list.len() {
            match self.item(list, index)? {
                Value::Text(text) => texts.push(text),
                Value::UnknownWord => return Err(Problem::UnknownWord),
                _ => return Err(Problem::Is("a list with an item that is not text")),
            }
        }
        Ok(texts)
    }

    fn sum(&mut self, list: &List<'a>) -> Result<Value<'a>, Problem> {
        let mut sum = Decimal::ZERO;
        for index in 0..list.len() {
            let Value::Number(number) = self.item(list, index)? else {
                return Err(Problem::Is("a list with an item that is not a number"));
            };
            sum = calculate(sum, Operator::Add, number)?;
        }
        Ok(Value::Number(sum))
    }

    fn join(&mut self, list: &List<'a>, separator: &str) -> Result<Value<'a>, Problem> {
        let mut joined = String::new();
        for (index, text) in self.texts(list)?.iter().enumerate() {
            self.spend_on_bytes(text.len() + separator.len())?;
            if index > 0 {
                joined.push_str(separator);
            }
            joined.push_str(text);
        }
        Ok(Value::made_text(joined))
    }

    fn split(&mut self, text: &str, separator: &str) -> Result<Value<'a>, Problem> {
        let mut parts = Vec::new();
        for part in text.split(separator) {
            self.spend(1)?;
            // Splitting at nothing gives each character, and Rust adds an empty text at each end.
            if !part.is_empty() || !separator.is_empty() {
                parts.push(Value::made_text(part));
            }
        }
        Ok(Value::made_list(parts))
    }

    fn addresses(&mut self, texts: &[Text<'a>]) -> Result<Value<'a>, Problem> {
        let mut addresses = Vec::new();
        for text in texts {
            self.spend(text.len() * PARSER_STEPS)?;
            addresses.extend(mail::addresses(text)?);
        }
        Ok(Value::made_list(
            addresses.into_iter().map(Value::made_text),
        ))
    }

    fn sql(&mut self, text: &str, dialect: Option<&str>) -> Result<sql::Effects, Problem> {
        let dialect = dialect.map(sql::Dialect::named).transpose()?;
        self.spend(SQL_START_STEPS + text.len() * SQL_STEPS)?;
        sql::read(text, dialect)
    }

    fn commands(&mut self, source: Source<'_>) -> Result<Value<'a>, Problem> {
        self.spend(source.len() * PARSER_STEPS)?;
        commands::list(source, &mut |steps| self.spend(steps))
    }
}

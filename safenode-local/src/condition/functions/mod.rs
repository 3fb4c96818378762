//! The functions that an expression can call. Input that one cannot read is an error.

mod call;
mod commands;
mod convert;
mod host;
mod mail;
mod path;
pub(super) mod re2;
mod sql;
mod time;

pub(crate) use self::path::real_path;
pub(crate) use self::sql::visit_sql;
use super::value::Kind;
use crate::node::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Addresses,
    Bool,
    Commands,
    Contains,
    Domain,
    Duration,
    Dyn,
    EndsWith,
    Glob,
    Host,
    Int,
    Join,
    LowerAscii,
    Matches,
    Number,
    Size,
    Split,
    SqlReadsOnly,
    SqlTables,
    StartsWith,
    String,
    Succeeded,
    Sum,
    TimePart(time::Part),
    Timestamp,
    Trim,
    Type,
    Under,
    UpperAscii,
}

/// How a function is written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `f(x)`
    Plain,
    /// `x.f()`
    Method,
    Either,
}

/// How a function is called, and what it gives.
pub(crate) struct Signature {
    pub name: &'static str,
    function: Function,
    style: Style,
    /// The types that each argument may have. An empty list takes any.
    pub takes: &'static [&'static [Kind]],
    /// How many of the last arguments may be left out.
    optional: usize,
    /// `None` if that depends on the argument.
    pub gives: Option<Kind>,
}

const ANY: &[Kind] = &[];
const TEXT: &[Kind] = &[Kind::Text];
const LIST: &[Kind] = &[Kind::List];
const SIZED: &[Kind] = &[Kind::Text, Kind::List, Kind::Map];
const NUMERIC: &[Kind] = &[Kind::Number, Kind::Text];
const TEMPORAL: &[Kind] = &[Kind::Time, Kind::Duration];

const fn row(
    name: &'static str,
    function: Function,
    style: Style,
    takes: &'static [&'static [Kind]],
    optional: usize,
    gives: Kind,
) -> Signature {
    Signature {
        name,
        function,
        style,
        takes,
        optional,
        gives: Some(gives),
    }
}

const fn time_part(name: &'static str, part: time::Part) -> Signature {
    let function = Function::TimePart(part);
    row(
        name,
        function,
        Style::Method,
        &[TEMPORAL, TEXT],
        1,
        Kind::Number,
    )
}

const DYN: Signature = Signature {
    gives: None,
    ..row("dyn", Function::Dyn, Style::Plain, &[ANY], 0, Kind::Null)
};

#[rustfmt::skip]
static SIGNATURES: &[Signature] = {
    use Function as F;
    use Style::{Either, Method, Plain};
    &[
        row("number",         F::Number,       Plain,  &[NUMERIC],    0, Kind::Number),
        row("glob",           F::Glob,         Plain,  &[TEXT, TEXT], 0, Kind::Bool),
        row("under",          F::Under,        Plain,  &[TEXT, TEXT], 0, Kind::Bool),
        row("host",           F::Host,         Plain,  &[TEXT],       0, Kind::Text),
        row("addresses",      F::Addresses,    Plain,  &[&[Kind::Text, Kind::List]], 0, Kind::List),
        row("domain",         F::Domain,       Plain,  &[TEXT],       0, Kind::Text),
        row("sql_reads_only", F::SqlReadsOnly, Plain,  &[TEXT, TEXT], 1, Kind::Bool),
        row("sql_tables",     F::SqlTables,    Plain,  &[TEXT, TEXT], 1, Kind::List),
        row("commands",       F::Commands,     Plain,  &[&[Kind::Text, Kind::List]], 0, Kind::List),
        row("succeeded",      F::Succeeded,    Plain,  &[TEXT],       0, Kind::Bool),
        row("sum",            F::Sum,          Either, &[LIST],       0, Kind::Number),
        row("size",           F::Size,         Either, &[SIZED],      0, Kind::Number),
        row("contains",       F::Contains,     Method, &[TEXT, TEXT], 0, Kind::Bool),
        row("startsWith",     F::StartsWith,   Method, &[TEXT, TEXT], 0, Kind::Bool),
        row("endsWith",       F::EndsWith,     Method, &[TEXT, TEXT], 0, Kind::Bool),
        row("matches",        F::Matches,      Either, &[TEXT, TEXT], 0, Kind::Bool),
        row("lowerAscii",     F::LowerAscii,   Method, &[TEXT],       0, Kind::Text),
        row("upperAscii",     F::UpperAscii,   Method, &[TEXT],       0, Kind::Text),
        row("trim",           F::Trim,         Method, &[TEXT],       0, Kind::Text),
        row("split",          F::Split,        Method, &[TEXT, TEXT], 0, Kind::List),
        row("join",           F::Join,         Method, &[LIST, TEXT], 1, Kind::Text),
        row("double",         F::Number,       Plain,  &[NUMERIC],    0, Kind::Number),
        row("int",            F::Int,          Plain,  &[ANY],        0, Kind::Number),
        row("bool",           F::Bool,         Plain,  &[&[Kind::Bool, Kind::Text]], 0, Kind::Bool),
        row("string",         F::String,       Plain,  &[ANY],        0, Kind::Text),
        row("type",           F::Type,         Plain,  &[ANY],        0, Kind::Type),
        row("timestamp",      F::Timestamp,    Plain,  &[ANY],        0, Kind::Time),
        row("duration",       F::Duration,     Plain,  &[ANY],        0, Kind::Duration),
        DYN,
        time_part("getFullYear",     time::Part::Year),
        time_part("getMonth",        time::Part::Month),
        time_part("getDate",         time::Part::Date),
        time_part("getDayOfMonth",   time::Part::DayOfMonth),
        time_part("getDayOfWeek",    time::Part::DayOfWeek),
        time_part("getDayOfYear",    time::Part::DayOfYear),
        time_part("getHours",        time::Part::Hours),
        time_part("getMinutes",      time::Part::Minutes),
        time_part("getSeconds",      time::Part::Seconds),
        time_part("getMilliseconds", time::Part::Milliseconds),
    ]
};

/// The parser expands these, so one that arrives as a call has the wrong arguments.
const MACROS: [&str; 6] = ["has", "all", "exists", "exists_one", "map", "filter"];

impl Function {
    pub fn signature(self) -> &'static Signature {
        let mut signatures = SIGNATURES.iter();
        signatures.find(|row| row.function == self).unwrap_or(&DYN)
    }
}

impl Signature {
    pub fn is_method(&self) -> bool {
        self.style == Style::Method
    }
}

/// The function that a call means, or what is wrong with the call. A method's receiver counts as an
/// argument.
pub(super) fn find(name: &str, is_method: bool, count: usize) -> Result<Function, String> {
    if MACROS.contains(&name) {
        return Err(match name {
            "has" => "write it as `has(args.field)`".into(),
            _ => format!("write it as `list.{name}(item, …)`"),
        });
    }
    let Some(signature) = SIGNATURES.iter().find(|row| row.name == name) else {
        let mut known: Vec<&str> = SIGNATURES.iter().map(|row| row.name).collect();
        known.extend(MACROS);
        return Err(unknown("function", name, &known));
    };
    match (signature.style, is_method) {
        (Style::Plain, true) => return Err(format!("write it as `{name}(x)`, not `x.{name}()`")),
        (Style::Method, false) => return Err(format!("write it as `x.{name}(…)`")),
        _ => {}
    }
    let most = signature.takes.len();
    if count > most || count < most - signature.optional {
        let wanted = most - signature.optional - usize::from(is_method);
        let plural = if wanted == 1 { "" } else { "s" };
        return Err(format!("`{name}` takes {wanted} argument{plural}"));
    }
    Ok(signature.function)
}

/// Refuses a call of `count` arguments whose last is a text that it could never read.
pub(super) fn check_literal(function: Function, count: usize, text: &str) -> Result<(), String> {
    let (is_readable, wanted) = match function {
        Function::Timestamp => (
            time::timestamp(text).is_ok(),
            "a time such as 2027-01-31T09:00:00Z",
        ),
        Function::Duration => (
            time::duration(text).is_ok(),
            "a duration such as 90m or 24h",
        ),
        Function::TimePart(_) if count == 2 => (
            time::zone(text).is_ok(),
            "a time zone such as Europe/Berlin or +02:00",
        ),
        Function::SqlReadsOnly | Function::SqlTables if count == 2 => (
            sql::Dialect::named(text).is_ok(),
            "a dialect: postgres, mysql or sqlite",
        ),
        Function::Under | Function::Succeeded => (!text.trim().is_empty(), "a name"),
        _ => return Ok(()),
    };
    if is_readable {
        Ok(())
    } else {
        Err(format!("`{text}` is not {wanted}"))
    }
}

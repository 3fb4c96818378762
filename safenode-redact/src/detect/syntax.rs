//! The ways in which a value can follow its name.

/// How a value is tied to its name, which decides whether an ordinary word can be the secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `name=value` or `--name value`
    Tight,
    /// `name: value` at the start of a line
    Yaml,
    /// `name = value` at the start of a line
    Ini,
    /// `name: value` within a line
    Label,
    /// `name = value` within a line or indented
    Code,
    /// Anything looser, where only a value that looks like a secret counts.
    Prose,
}

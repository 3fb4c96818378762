//! The detectors, one for each family of sensitive values. A detector is called at a trigger, and
//! reads a bounded number of bytes before it says no.

// These know a value by its format or its place, and give a span with its kind.
pub mod email;
pub mod iban;
pub mod key;
pub mod number;
pub mod pem;
pub mod token;
pub mod url;
pub mod webhook;

// These know a secret by the name, the flag or the command before it, and give its range.
pub mod assignment;
pub mod flag;
pub mod phrase;
pub mod sql;
pub mod tool;
pub mod xml;

// The detectors share these, which use no detector themselves.
pub mod command;
pub mod container;
pub mod harmless;
pub mod login;
pub mod message;
pub mod value;

mod below;
mod expression;
mod separator;
mod syntax;

#![doc = include_str!("../README.md")]

// A string goes from `triggers`, which finds the places worth a look, through the detectors in
// `detect` to `scan`, which merges their findings. For JSON, `scope` adds what a value's place
// says about it, and `rewrite` walks the document and hands its redacted parts to an `output`.

mod builder;
mod config;
mod context;
mod counts;
mod depth;
mod detect;
mod doubt;
mod find;
mod hash;
mod inert;
mod kind;
mod mask;
mod message;
mod names;
mod output;
mod path;
mod person;
mod pieces;
mod place;
mod placeholder;
mod randomness;
mod redactor;
mod replace;
mod rewrite;
mod rule;
mod scan;
mod scope;
mod span;
mod text;
mod triggers;
mod words;

pub use self::builder::RedactorBuilder;
pub use self::context::Origin;
pub use self::counts::Counts;
pub use self::depth::{MAX_DEPTH, TooDeep};
pub use self::find::Finding;
pub use self::hash::HashKey;
pub use self::kind::Kind;
pub use self::mask::{Masker, Masks};
pub use self::message::{is_invisible, printable, visible};
pub use self::path::Path;
pub use self::person::names_a_person;
pub use self::pieces::{Gap, Piece, pieces};
pub use self::place::Place;
pub use self::redactor::{Redacted, Redactor};
pub use self::rule::{Rule, RuleError};
pub use self::span::Span;
pub use self::words::words;

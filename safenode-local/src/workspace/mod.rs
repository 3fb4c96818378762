//! Judges a command by what it would destroy.

mod families;

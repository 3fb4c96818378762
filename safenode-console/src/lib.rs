#![doc = include_str!("../README.md")]

mod api;
mod console;
mod decisions;
mod failure;
mod pages;
mod session;
mod site;
mod store;
mod text;
mod visitor;

pub use console::Console;
pub use visitor::Approver;

#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod command;
mod gateway;
#[cfg(feature = "http")]
pub mod http;
mod pins;
mod server;
mod session;
mod stdio;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use command::ServerCommand;
pub use gateway::{Gateway, GatewayBuilder, RunName};
pub use pins::{PinChange, PinError, PinFile};
pub use server::Server;

/// The longest message in either direction.
const LONGEST_MESSAGE: usize = 16 << 20;

/// 128 random bits, in hexadecimal.
fn random_hex() -> Option<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).ok()?;
    Some(format!("{:032x}", u128::from_le_bytes(random)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

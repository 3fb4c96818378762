#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod gateway;
mod pins;
mod session;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use gateway::{Gateway, GatewayBuilder, RunName};
pub use pins::{PinChange, PinError, PinFile};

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

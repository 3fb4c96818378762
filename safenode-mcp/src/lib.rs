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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

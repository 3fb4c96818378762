//! The stores, through their public API. The tests that need Postgres are ignored unless asked for:
//!
//! ```text
//! .ci/postgres run cargo test -p safenode-store --all-features --tests -- --include-ignored
//! ```
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "test code"
)]

/// Runs each case, an async function of a [`support::Place`], on every kind of store.
macro_rules! on_every_store {
    ($($case:ident),* $(,)?) => {
        mod memory {
            $(
                #[tokio::test]
                async fn $case() {
                    super::$case(crate::support::Place::memory()).await;
                }
            )*
        }
        on_durable_stores!($($case),*);
    };
}

macro_rules! on_durable_stores {
    ($($case:ident),* $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(
                #[tokio::test]
                async fn $case() {
                    super::$case(crate::support::Place::sqlite()).await;
                }
            )*
        }
        #[cfg(feature = "postgres")]
        mod postgres {
            $(
                #[tokio::test]
                #[ignore = "needs Postgres"]
                async fn $case() {
                    super::$case(crate::support::Place::postgres()).await;
                }
            )*
        }
    };
}

#[cfg(all(feature = "sqlite", feature = "postgres"))]
mod aging;
mod counts;
mod documents;
#[cfg(feature = "sqlite")]
mod files;
mod opening;
#[cfg(feature = "postgres")]
mod relay;
mod runs;
#[cfg(feature = "postgres")]
mod servers;
#[path = "../support/mod.rs"]
mod support;

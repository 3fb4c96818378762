//! The options that make a command keep a decision log.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use safenode_sdk::log::{DecisionLog, StoreLog};
use safenode_store::AnyStore;
use same_file::Handle;

use crate::store_options::StoreOptions;
use crate::{FAILURE, signals, terminal};

/// Kept here so that `main` can flush it, whichever way a command ends.
static STORE_LOG: OnceLock<StoreLog> = OnceLock::new();
/// Set before the last flush that a signal causes.
static IS_STOPPING: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("any_log").multiple(true))]
pub struct LogOptions {
    /// Append each decision to this file. An action that cannot be logged is blocked
    #[arg(long, value_name = "FILE", group = "any_log")]
    pub log: Option<PathBuf>,
    /// Keep each decision in the store for 30 days, for the console
    #[arg(long, group = "any_log")]
    pub log_to_store: bool,
    /// Add the start of the redacted arguments to each record
    #[arg(long, requires = "any_log")]
    log_excerpts: bool,
}

impl LogOptions {
    /// The log's file, unless it is a stream that everyone writes to, such as `/dev/stderr`.
    pub fn file(&self) -> Option<&Path> {
        let is_stream = |path: &Path| path.starts_with("/dev") && !path.starts_with("/dev/shm");
        self.log.as_deref().filter(|path| !is_stream(path))
    }

    /// Fails if the log is standard output, where its records would spoil the command's answers.
    pub fn refuse_standard_output(&self) -> Result<()> {
        if self.log.as_deref().is_some_and(is_standard_output) {
            bail!("--log names standard output, which carries the answers; use /dev/stderr");
        }
        Ok(())
    }

    /// The log, unless it is standard input or one of the files that the command reads.
    pub fn open<'a>(
        &self,
        read_files: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Option<DecisionLog>> {
        let Some(path) = &self.log else {
            return Ok(None);
        };
        // Opening a pipe to compare it could wait for ever, and nothing in one can be overwritten.
        if path.is_file() {
            let log = Handle::from_path(path).ok();
            for file in read_files {
                if file.is_file() && log.is_some() && Handle::from_path(file).ok() == log {
                    bail!(
                        "--log names {}, which is read; give the log a file of its own",
                        file.display()
                    );
                }
            }
            if log.is_some() && Handle::stdin().ok() == log {
                bail!("--log names the input; give the log a file of its own");
            }
        }
        let log = DecisionLog::open(path)?;
        Ok(Some(if self.log_excerpts {
            log.excerpts()
        } else {
            log
        }))
    }

    /// The log in the store, if one is wanted.
    pub fn open_in_store(&self, store: &StoreOptions) -> Result<Option<StoreLog>> {
        if !self.log_to_store {
            return Ok(None);
        }
        let store = store.required()?;
        if let AnyStore::Memory(_) = store {
            bail!("--log-to-store needs a store that the console can read, which memory is not");
        }
        let mut log = StoreLog::new(store)?;
        if self.log_excerpts {
            log = log.excerpts();
        }
        Ok(Some(STORE_LOG.get_or_init(|| log).clone()))
    }
}

/// Waits until the store has every record, if the command logs there.
pub fn flush_store_log() -> Result<()> {
    let Some(log) = STORE_LOG.get() else {
        return Ok(());
    };
    let flushed = crate::runtime()?.block_on(log.flush());
    flushed.context("the decisions could not be logged to the store")
}

/// Makes `SIGINT` and `SIGTERM` flush the log in the store before they end the process. It is for a
/// command that may be blocked on its input, and so cannot return.
pub fn flush_when_stopped() -> Result<()> {
    if STORE_LOG.get().is_none() {
        return Ok(());
    }
    let runtime = crate::runtime()?;
    let stop_request = {
        let _entered = runtime.enter();
        signals::stop_request()?
    };
    std::thread::Builder::new().spawn(move || {
        let signal = runtime.block_on(stop_request);
        IS_STOPPING.store(true, Ordering::SeqCst);
        if let Err(error) = flush_store_log() {
            terminal::note(format_args!("{error:#}"));
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(FAILURE.into())
    })?;
    Ok(())
}

/// Never returns once a signal's flush has begun, since that may miss the latest record. Await it
/// before giving an answer.
pub async fn hold_if_stopping() {
    if IS_STOPPING.load(Ordering::SeqCst) {
        std::future::pending().await
    }
}

#[cfg(unix)]
fn is_standard_output(path: &Path) -> bool {
    use std::io::IsTerminal;
    use std::os::unix::fs::MetadataExt;

    let (Ok(file), Ok(output)) = (path.metadata(), Handle::stdout()) else {
        return false;
    };
    let is_same = file.dev() == output.dev() && file.ino() == output.ino();
    is_same && !std::io::stdout().is_terminal()
}

#[cfg(not(unix))]
fn is_standard_output(path: &Path) -> bool {
    let log = Handle::from_path(path).ok();
    log.is_some() && Handle::stdout().ok() == log
}

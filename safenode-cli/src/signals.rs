//! Turns the signals that would kill the process into ordinary endings.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::signal;

/// Makes a write past the limit on file size fail with an error, as on a full disk.
pub fn survive_file_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal::SIGXFSZ, Arc::default())?;
    Ok(())
}

/// Makes each deadly signal that can be caught end the process with `status`. Running out of memory
/// or of stack raises one of them, `SIGABRT`.
pub fn exit_when_killed(status: u8) -> io::Result<()> {
    let mut deadly = vec![signal::SIGABRT, signal::SIGINT, signal::SIGTERM];
    #[cfg(unix)]
    deadly.extend([
        signal::SIGALRM,
        signal::SIGHUP,
        signal::SIGQUIT,
        signal::SIGSYS,
        signal::SIGUSR1,
        signal::SIGUSR2,
        signal::SIGXCPU,
    ]);
    let always = Arc::new(AtomicBool::new(true));
    for signal in deadly {
        signal_hook::flag::register_conditional_shutdown(
            signal,
            status.into(),
            Arc::clone(&always),
        )?;
    }
    Ok(())
}

/// Catches `SIGINT` and `SIGTERM` from now on. The future gives the number of the first to come.
#[cfg(unix)]
pub fn stop_request() -> io::Result<impl Future<Output = i32>> {
    use tokio::signal::unix::{self, SignalKind};

    let mut interrupt = unix::signal(SignalKind::interrupt())?;
    let mut terminate = unix::signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => signal::SIGINT,
            _ = terminate.recv() => signal::SIGTERM,
        }
    })
}

/// Catches Ctrl-C from now on. The future gives the number of `SIGINT` when it comes.
#[cfg(windows)]
pub fn stop_request() -> io::Result<impl Future<Output = i32>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        signal::SIGINT
    })
}

/// [`stop_request`], which also finishes when the terminal hangs up.
pub fn stop_request_or_hangup() -> io::Result<impl Future<Output = ()>> {
    let stop_request = stop_request()?;
    #[cfg(unix)]
    let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    Ok(async move {
        #[cfg(unix)]
        let hangup = hangups.recv();
        #[cfg(not(unix))]
        let hangup = std::future::pending::<()>();
        tokio::select! {
            _ = stop_request => {}
            _ = hangup => {}
        }
    })
}

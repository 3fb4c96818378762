//! Starts and stops the server, with whatever it starts in turn, as `npx` does.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::approvals::{SECRET_VARIABLE, TOKEN_VARIABLE};
use crate::gate::KEY_VARIABLES;
use crate::store_options::STORE_VARIABLE;

pub fn spawn(program: &OsString, args: &[OsString]) -> io::Result<Child> {
    let mut command = Command::new(program);
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    for variable in KEY_VARIABLES {
        command.env_remove(variable);
    }
    command.env_remove(STORE_VARIABLE);
    command.env_remove(TOKEN_VARIABLE);
    command.env_remove(SECRET_VARIABLE);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Ask,
    Force,
}

#[cfg(unix)]
pub fn stop(id: u32, how: Stop) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let signal = if how == Stop::Ask {
        Signal::TERM
    } else {
        Signal::KILL
    };
    // It fails only if they are gone already.
    if let Some(group) = Pid::from_raw(id.cast_signed()) {
        let _ = kill_process_group(group, signal);
    }
}

#[cfg(not(unix))]
pub fn stop(id: u32, how: Stop) {
    let mut command = Command::new("taskkill");
    let _ = command
        .args(["/T", "/PID", &id.to_string()])
        .args((how == Stop::Force).then_some("/F"))
        .output();
}

/// Finishes when this process is told to stop.
#[cfg(unix)]
pub fn stop_request() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut term = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = term.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_request() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        let _ = tokio::signal::ctrl_c().await;
    })
}

/// The status as a shell would report it.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128_u8.wrapping_add(signal as u8);
    }
    status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1)
}

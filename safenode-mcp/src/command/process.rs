//! Starts and stops the server, with whatever it starts in turn, as `npx` does.

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::Gateway;

/// How long the server has to leave by itself once its input has ended.
pub(crate) const TO_FINISH: Duration = Duration::from_secs(3);
/// How long it has once it is asked to.
const TO_STOP: Duration = Duration::from_secs(1);

pub(crate) struct Started {
    pub process: Process,
    pub input: ChildStdin,
    pub output: ChildStdout,
}

pub(crate) struct Process(Child);

pub(super) fn start(mut command: Command) -> io::Result<Started> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    Ok(Started {
        input: child.stdin.take().ok_or(io::ErrorKind::NotConnected)?,
        output: child.stdout.take().ok_or(io::ErrorKind::NotConnected)?,
        process: Process(child),
    })
}

impl Process {
    /// Waits for the server to exit, and gives its status. It is stopped if it stays too long after
    /// `stream_ended`, and at once on `stop_request`.
    pub async fn wait(
        self,
        gateway: &Gateway,
        stream_ended: impl Future<Output = ()>,
        stop_request: impl Future<Output = ()>,
    ) -> io::Result<u8> {
        let Self(mut child) = self;
        let id = child.id();
        let mut exit = spawn_blocking(move || child.wait());

        let has_outstayed = async {
            stream_ended.await;
            sleep(TO_FINISH).await;
            gateway.note(
                "the server is still running after its input or output ended, so it is being \
                 stopped",
            );
        };
        let stopping = async {
            tokio::select! {
                () = has_outstayed => {}
                () = stop_request => {}
            }
            stop(id, Stop::Ask);
            sleep(TO_STOP).await;
            stop(id, Stop::Force);
        };
        let status = tokio::select! {
            status = &mut exit => status??,
            () = stopping => exit.await??,
        };
        // Whatever the server left behind could hold its output open.
        stop(id, Stop::Force);
        Ok(exit_code(status))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Ask,
    Force,
}

#[cfg(unix)]
fn stop(id: u32, how: Stop) {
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
fn stop(id: u32, how: Stop) {
    let mut command = Command::new("taskkill");
    let _ = command
        .args(["/T", "/PID", &id.to_string()])
        .args((how == Stop::Force).then_some("/F"))
        .output();
}

/// The status as a shell would report it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128_u8.wrapping_add(signal as u8);
    }
    status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1)
}

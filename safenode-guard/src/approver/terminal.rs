//! An approver that asks on the terminal.

use std::fmt;
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::{Arc, Mutex as SyncMutex, PoisonError};

use safenode_sdk::json;
use safenode_sdk::{Approval, Approver, Review};
use tokio::sync::{Mutex, oneshot};

const PROMPT: &str = "Run it? [y]es, [n]o and a reason, [e]dit and new JSON arguments: ";

type ReadLine = Arc<dyn Fn(&mut String) -> io::Result<usize> + Send + Sync>;

/// Asks on the terminal, one review at a time. It shows personal data, which the person must judge,
/// but no credential or card number.
pub struct TerminalApprover(Mutex<Console>);

struct Console {
    read_line: ReadLine,
    output: Box<dyn Write + Send>,
    /// A read that outlived its question. A thread cannot be interrupted in one.
    abandoned: Option<oneshot::Receiver<Option<String>>>,
}

impl TerminalApprover {
    /// Asks on standard error and reads standard input. If that is no terminal, every review goes
    /// unanswered: piped text is not a person.
    pub fn new() -> Self {
        let read_line = |line: &mut String| {
            if !io::stdin().is_terminal() {
                return Ok(0);
            }
            io::stdin().read_line(line)
        };
        Self::with(Arc::new(read_line), io::stderr())
    }

    /// Asks on `output` and reads `input`, such as `/dev/tty` when standard input carries a
    /// protocol.
    pub fn over(input: impl BufRead + Send + 'static, output: impl Write + Send + 'static) -> Self {
        let input = SyncMutex::new(input);
        let read_line = move |line: &mut String| {
            let mut input = input.lock().unwrap_or_else(PoisonError::into_inner);
            input.read_line(line)
        };
        Self::with(Arc::new(read_line), output)
    }

    fn with(read_line: ReadLine, output: impl Write + Send + 'static) -> Self {
        Self(Mutex::new(Console {
            read_line,
            output: Box::new(output),
            abandoned: None,
        }))
    }
}

impl Default for TerminalApprover {
    fn default() -> Self {
        Self::new()
    }
}

impl Approver for TerminalApprover {
    async fn review(&self, review: Review) -> Approval {
        let mut console = self.0.lock().await;
        console.ask(&review).await.unwrap_or(Approval::Unanswered)
    }
}

impl Console {
    fn say(&mut self, text: &str) -> Option<()> {
        self.output.write_all(text.as_bytes()).ok()?;
        self.output.flush().ok()
    }

    async fn line(&mut self) -> Option<String> {
        if self.abandoned.is_none() {
            let (sender, receiver) = oneshot::channel();
            let read_line = Arc::clone(&self.read_line);
            let read = move || {
                let mut line = String::new();
                let has_line = read_line(&mut line).is_ok_and(|len| len > 0);
                let _ = sender.send(has_line.then_some(line));
            };
            std::thread::Builder::new().spawn(read).ok()?;
            self.abandoned = Some(receiver);
        }
        let line = self.abandoned.as_mut()?.await;
        self.abandoned = None;
        line.ok()?
    }

    async fn ask(&mut self, review: &Review) -> Option<Approval> {
        // A late "y" for the last question must not approve this one.
        if self.abandoned.is_some() {
            self.say("\nThe last question has expired. Press Enter for the next one.")?;
            self.line().await?;
        }
        self.say("\n")?;
        self.say(&review.describe().ok()?)?;
        loop {
            self.say(PROMPT)?;
            let line = self.line().await?;
            let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            match word.to_ascii_lowercase().as_str() {
                "y" | "yes" if rest.is_empty() => return Some(Approval::Approve),
                "n" | "no" => return Some(Approval::Reject(rest.trim().into())),
                "e" | "edit" => match json::parse(rest.as_bytes()) {
                    Ok(arguments) if arguments.is_object() => {
                        return Some(Approval::Edit(arguments));
                    }
                    _ => self.say(
                        "Give the whole arguments as one JSON object, as in: e {\"amount\": 40}\n",
                    )?,
                },
                _ => {}
            }
        }
    }
}

impl fmt::Debug for TerminalApprover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TerminalApprover").finish_non_exhaustive()
    }
}

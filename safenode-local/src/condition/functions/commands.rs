//! The commands in shell text, each as a list of words.

use crate::condition::fault::Problem;
use crate::condition::value::Value;
use crate::shell::{self, Coverage, Source, Step, UNKNOWN, Word};

const UNREADABLE: Problem = Problem::Is("a command that cannot be followed to its end");

/// A wrapper such as `sudo` is a command, and so is what it starts. `spend` is told the work.
pub(super) fn list<'a>(
    source: Source<'_>,
    spend: &mut dyn FnMut(usize) -> Result<(), Problem>,
) -> Result<Value<'a>, Problem> {
    let mut commands = Vec::new();
    let mut problem = None;
    let mut gets_more_words = false;
    let coverage = shell::walk(source, &mut |step| {
        let (program, args) = match step {
            Step::Wrapper { program, args } | Step::Run { program, args } => (program, args),
            Step::RunDownload => {
                problem = Some(UNREADABLE);
                return;
            }
            Step::Code(_) => return,
            Step::Written(_) => {
                gets_more_words = false;
                return;
            }
        };
        if let Err(too_much) = spend(1 + args.len()) {
            problem = Some(too_much);
            return;
        }
        if runs_generated_script(program, args) {
            problem = Some(UNREADABLE);
        }
        let mut words = vec![Value::made_text(program)];
        words.extend(args.iter().map(word));
        if gets_more_words {
            words.push(Value::UnknownWord);
        }
        gets_more_words |= matches!(program, "xargs" | "parallel");
        commands.push(Value::made_list(words));
    });
    match problem {
        Some(problem) => Err(problem),
        None if coverage != Coverage::Complete => Err(UNREADABLE),
        None => Ok(Value::made_list(commands)),
    }
}

/// Whether this is like `bash <(…)`, whose script is what another command prints.
fn runs_generated_script(program: &str, args: &[Word]) -> bool {
    let is_shell = matches!(program, "sh" | "bash" | "zsh" | "source" | ".");
    let script = args.iter().find(|arg| !arg.text.starts_with('-'));
    is_shell && script.is_some_and(|script| script.text.chars().eq([UNKNOWN]))
}

fn word<'a>(word: &Word) -> Value<'a> {
    if word.text.contains(UNKNOWN) || word.has_braces {
        return Value::UnknownWord;
    }
    Value::made_text(word.text.as_str())
}

//! Commands whose output comes from the network.

use super::syntax::{Command, Word};
use super::wrapper::{program_name, skip_wrappers};

const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "fetch",
    "http",
    "https",
    "xh",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
];

/// Whether the command's output may hold a download.
pub(super) fn downloads(command: &Command) -> bool {
    if let Some(program) = skip_wrappers(&command.words, |_, _| {}).first()
        && DOWNLOADERS.contains(&program_name(&program.text).as_str())
    {
        return true;
    }
    command.all_words().any(is_downloaded)
}

/// Whether the word's value may hold a download, as that of `$(curl …)` does.
pub(super) fn is_downloaded(word: &Word) -> bool {
    word.has_download || word.substitutions.iter().any(downloads)
}

/// Whether the two commands are PowerShell's `iex (irm …)`, which the parser reads as an `iex` with
/// no argument and then a download.
pub(super) fn is_powershell_installer(first: &Command, second: &Command) -> bool {
    let [only_word] = first.words.as_slice() else {
        return false;
    };
    if !matches!(
        program_name(&only_word.text).as_str(),
        "iex" | "invoke-expression"
    ) {
        return false;
    }
    let is_web_client = |word: &Word| word.text.to_ascii_lowercase().ends_with("net.webclient");
    downloads(second) || second.words.iter().any(is_web_client)
}

//! Recursive forced deletes, as each program spells them.

pub(super) fn is_recursive_and_forced(program: &str, args: &[&str]) -> bool {
    let flags = || args.iter().copied().take_while(|arg| *arg != "--");
    let has = |wanted: &str| flags().any(|arg| arg.eq_ignore_ascii_case(wanted));
    // GNU and PowerShell both accept a long flag cut short.
    let long = |name: &str| {
        let given = flags().filter_map(|arg| {
            arg.strip_prefix("--")
                .or(arg.strip_prefix('-'))?
                .split(':')
                .next()
        });
        given
            .map(str::to_ascii_lowercase)
            .any(|given| !given.is_empty() && name.starts_with(&given))
    };
    let short = |letters: &[char]| {
        let clusters = flags().filter_map(|arg| arg.strip_prefix('-'));
        clusters
            .filter(|cluster| cluster.chars().all(|c| "rRfdiIvPWx".contains(c)))
            .any(|cluster| cluster.contains(letters))
    };
    let dashes = || {
        (short(&['r', 'R']) || long("recursive") || long("recurse"))
            && (short(&['f']) || long("force"))
    };
    let slash = |letter: char| {
        flags().any(|arg| {
            arg.len() <= 6
                && arg.starts_with('/')
                && arg
                    .split('/')
                    .any(|flag| flag.eq_ignore_ascii_case(letter.encode_utf8(&mut [0; 4])))
        })
    };
    match program {
        "rm" | "remove-item" | "ri" => dashes(),
        "rd" | "rmdir" | "del" | "erase" => dashes() || slash('s') && (slash('q') || slash('f')),
        "rimraf" => true,
        "git" => args.first() == Some(&"rm") && dashes() && !has("--cached"),
        // With no test to narrow it, this empties the whole tree.
        "find" => {
            has("-delete")
                && flags().filter(|arg| arg.starts_with('-')).all(|arg| {
                    matches!(arg, "-delete" | "-depth" | "-mindepth" | "-xdev" | "-print")
                })
        }
        _ => false,
    }
}

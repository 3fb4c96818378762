//! The programs that delete, move, write or change the permissions of files.

use super::{Target, Targets};
use crate::shell::{SOME_NAME, UNKNOWN, Word, found_by};
use crate::workspace::bounds::Access;
use crate::workspace::credentials::holds_secrets;
use crate::workspace::options::Options;

/// PowerShell's flags that name what a command acts on.
const PATH_FLAGS: &[&str] = &["-Path", "-LiteralPath", "-FilePath"];
const POWERSHELL_FLAGS: &[&str] = &[
    "-Path",
    "-LiteralPath",
    "-FilePath",
    "-Destination",
    "-Value",
    "-Encoding",
    "-ErrorAction",
    "-ItemType",
    "-Filter",
    "-Include",
    "-Exclude",
];
const COPY_FLAGS: &[&str] = &[
    "-t",
    "--target-directory",
    "-S",
    "-Path",
    "-LiteralPath",
    "-Destination",
    "-ErrorAction",
];
const RSYNC_FLAGS: &[&str] = &[
    "-e",
    "-f",
    "--rsh",
    "--exclude",
    "--include",
    "--filter",
    "--exclude-from",
    "--files-from",
    "--link-dest",
    "--chmod",
    "--chown",
];
/// Programs whose flag names a file or a folder that they write.
const OUTPUT_FLAGS: &[(&str, &[&str])] = &[
    ("curl", &["-o", "--output", "--output-dir"]),
    (
        "wget",
        &["-O", "-P", "--output-document", "--directory-prefix"],
    ),
    ("unzip", &["-d"]),
    ("sort", &["-o", "--output"]),
    ("openssl", &["-out", "-keyout"]),
    ("gpg", &["-o", "--output"]),
    ("invoke-webrequest", &["-OutFile"]),
    ("iwr", &["-OutFile"]),
];

impl Targets {
    /// Adds what the program changes. Returns whether what it reads has been added too.
    pub(super) fn add_changes(&mut self, program: &str, args: &[Word], input: &str) -> bool {
        match program {
            "rm" | "grm" | "rmdir" | "unlink" | "rimraf" | "del-cli" | "trash" | "trash-put"
            | "srm" | "wipe" | "remove-item" | "ri" | "rd" | "del" | "erase" => {
                self.remove(program, args)
            }
            "shred" => self.add_all(Access::Delete, &Options::read(args, &["-n", "-s"]).operands),
            "truncate" | "fallocate" => self.write(args, &["-s", "--size", "-r", "-l", "-o"]),
            "touch" => self.write(args, &["-d", "-t", "-r"]),
            "tee" | "sponge" => self.write(args, &[]),
            "set-content" | "add-content" | "clear-content" | "out-file" | "new-item" => {
                let options = Options::read(args, POWERSHELL_FLAGS);
                let named = options.values(PATH_FLAGS);
                self.add_all(
                    Access::Write,
                    named
                        .first()
                        .or(options.operands.first())
                        .copied()
                        .as_slice(),
                );
            }
            "mv" | "move" | "move-item" | "cp" | "copy" | "copy-item" | "xcopy" | "ditto"
            | "ln" => {
                self.copy(program, &Options::read(args, COPY_FLAGS));
            }
            "install" => {
                let options = Options::read(args, &["-t", "-m", "-o", "-g", "--mode"]);
                if !options.has(&["-d"]) || options.has_letter("D") {
                    self.copy(program, &options);
                }
            }
            "rsync" => self.synchronize(&Options::read(args, RSYNC_FLAGS)),
            "scp" => self.synchronize(&Options::read(args, &["-i", "-P", "-o", "-F", "-J"])),
            "robocopy" => {
                if let [_, destination, switches @ ..] = args {
                    let is_mirror = |arg: &Word| {
                        matches!(arg.text.to_ascii_lowercase().as_str(), "/mir" | "/purge")
                    };
                    let access = if switches.iter().any(is_mirror) {
                        Access::Delete
                    } else {
                        Access::Write
                    };
                    self.add(access, format!("{}/*", destination.text));
                }
            }
            "dd" | "dcfldd" => {
                for arg in args {
                    match arg.text.split_once('=') {
                        Some(("of", path)) => self.add(Access::Write, path),
                        Some(("if", path)) => self.add(Access::Read, path),
                        _ => {}
                    }
                }
            }
            "find" | "gfind" => {
                if args.iter().any(|arg| arg.text == "-delete") {
                    for path in found_by(program, args).unwrap_or_else(|| vec![UNKNOWN.into()]) {
                        self.add(Access::Delete, path);
                    }
                }
            }
            "tar" | "gtar" | "bsdtar" => self.archive(args),
            "chmod" | "chown" | "chgrp" | "chattr" | "chflags" | "chcon" | "setfacl" => {
                self.permissions(program, args)
            }
            "icacls" | "takeown" => {
                let is_recursive = args
                    .iter()
                    .any(|arg| arg.is_one_of(&["/t", "/T", "/r", "/R"]));
                if let Some(path) = args.iter().find(|arg| !is_switch(&arg.text))
                    && args.len() > 1
                {
                    self.add(Access::Permissions { is_recursive }, &path.text);
                }
            }
            "apply_patch" | "applypatch" | "patch" => {
                self.add_patch(input);
                for arg in args {
                    self.add_patch(&arg.text);
                }
                if program == "patch"
                    && let Some(file) = Options::read(args, &["-i", "-p", "-d"]).operands.first()
                {
                    self.add(Access::Write, *file);
                }
            }
            _ => {
                self.side_effects(program, args, input);
                return false;
            }
        }
        true
    }

    /// What a program changes beside its main work of reading.
    fn side_effects(&mut self, program: &str, args: &[Word], input: &str) {
        if let Some((_, flags)) = OUTPUT_FLAGS.iter().find(|(name, _)| *name == program) {
            self.add_all(Access::Write, &Options::read(args, flags).values(flags));
        }
        match program {
            "sed" | "gsed" | "perl" | "ruby" | "yq" | "awk" | "gawk" | "sd" => {
                self.edit_in_place(program, args)
            }
            "gzip" | "bzip2" | "xz" => {
                let options = Options::read(args, &[]);
                if !options.has_letter("cklt") && !options.has(&["--stdout", "--keep"]) {
                    self.add_all(Access::Write, &options.operands);
                }
            }
            "git" => {
                let options = Options::read(args, &["-C", "-c", "-s", "--source"]);
                let folder = options.values(&["-C"]).pop().unwrap_or(".");
                match options.operands.as_slice() {
                    ["apply", ..] => self.add_patch(input),
                    ["rm", paths @ ..] | ["mv", paths @ .., _]
                        if !options.has(&["--cached", "-n", "--dry-run"]) =>
                    {
                        // Git deletes only what it can restore, so an unknown name is no risk.
                        for path in paths.iter().filter(|path| !path.contains(UNKNOWN)) {
                            self.add(Access::Delete, crate::shell::join_path(folder, path));
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn remove(&mut self, program: &str, args: &[Word]) {
        let options = Options::read(args, POWERSHELL_FLAGS);
        if options.has(&["-WhatIf", "--help", "--version"]) {
            return;
        }
        let mut paths = options.values(PATH_FLAGS);
        paths.extend(&options.operands);
        if matches!(program, "rd" | "rmdir" | "del" | "erase") {
            paths.retain(|path| !is_switch(path));
        }
        let is_narrowed = options.has(&["-Filter", "-Include"]);
        for path in paths {
            match program {
                _ if is_narrowed => self.add(
                    Access::Delete,
                    format!("{}/{SOME_NAME}", path.trim_end_matches('*')),
                ),
                // PowerShell takes a list.
                "remove-item" | "ri" => {
                    self.add_all(Access::Delete, &Vec::from_iter(path.split(',')))
                }
                // It removes only what is empty.
                "rmdir"
                    if args.iter().all(|arg| !is_switch(&arg.text))
                        && !options.has_letter("rR") =>
                {
                    self.add(Access::Write, format!("{path}/{SOME_NAME}"));
                }
                _ => self.add(Access::Delete, path),
            }
        }
    }

    fn write(&mut self, args: &[Word], with_value: &[&'static str]) {
        self.add_all(Access::Write, &Options::read(args, with_value).operands);
    }

    fn copy(&mut self, program: &str, options: &Options<'_>) {
        let mut sources = options.values(PATH_FLAGS);
        sources.extend(&options.operands);
        if matches!(program, "move" | "copy" | "xcopy") {
            sources.retain(|path| !is_switch(path));
        }
        let named = options
            .values(&["-t", "--target-directory", "-Destination"])
            .pop();
        let destination = match named {
            Some(folder) => folder,
            None if sources.len() > 1 => sources.pop().unwrap_or("."),
            None => ".",
        };
        let moves = matches!(program, "mv" | "move" | "move-item");
        for source in &sources {
            // What is moved to a known place is not lost, whatever it is called.
            let is_renamed = source.starts_with(UNKNOWN)
                && !source.ends_with(['*', '/'])
                && destination != "/dev/null";
            let is_tidied = matches!(*source, "*" | "./*")
                && !destination.starts_with(['/', UNKNOWN])
                && !destination.contains("..");
            if moves && is_tidied {
                self.add(Access::Write, *source);
            } else if moves && !is_renamed {
                self.add(Access::Delete, *source);
            }
            // A copy such as `.env.bak` is as guarded as the file itself.
            let is_backup = base_name(source).starts_with(".env")
                && destination.starts_with(".env")
                && holds_secrets(&[destination], true);
            if !is_backup {
                self.add(Access::Read, *source);
            }
        }
        // A move replaces the device, and the files are gone.
        if moves && destination == "/dev/null" {
            self.add(Access::Delete, destination);
        }
        self.put(&sources, destination);
    }

    /// Adds the writes of a copy, whose destination may be the new file or its folder.
    fn put(&mut self, sources: &[&str], destination: &str) {
        if destination.starts_with("/dev/")
            || (sources.len() < 2 && !destination.ends_with(['/', '.']))
        {
            self.add(Access::Write, destination);
        }
        for source in sources {
            match base_name(source) {
                "*" | "." | ".." => self.add(Access::Write, format!("{destination}/{SOME_NAME}")),
                name => {
                    let name = name.replace(UNKNOWN, &SOME_NAME.to_string());
                    self.add(Access::Write, format!("{destination}/{name}"));
                }
            }
        }
    }

    fn synchronize(&mut self, options: &Options<'_>) {
        let [sources @ .., destination] = options.operands.as_slice() else {
            return;
        };
        if sources.is_empty()
            || options.has_letter("n")
            || options.has(&["--dry-run", "--list-only"])
        {
            return;
        }
        self.add_all(Access::Read, sources);
        if options.has(&["--remove-source-files"]) {
            self.add_all(Access::Delete, sources);
        }
        let remote = destination
            .split_once(':')
            .filter(|(host, _)| host.len() > 1 && !host.contains('/'));
        if remote.is_none() {
            self.put(sources, destination);
        }
        if !options
            .flags
            .iter()
            .any(|(flag, _)| flag.starts_with("--del") && *flag != "--delay-updates")
        {
            return;
        }
        let folder = remote.map_or(*destination, |(_, folder)| folder);
        for source in sources {
            let name = if source.ends_with(['/', '.']) {
                "*"
            } else {
                base_name(source)
            };
            self.0.push(Target {
                access: Access::Delete,
                path: format!("{}/{name}", if folder.is_empty() { "." } else { folder }),
                is_remote: remote.is_some(),
            });
        }
    }

    fn archive(&mut self, args: &[Word]) {
        // The first word is a group of flags, even without its dash.
        let mut words: Vec<Word> = args.iter().map(|arg| Word::literal(&arg.text)).collect();
        if let Some(first) = words.first_mut()
            && !first.text.starts_with('-')
        {
            first.text.insert(0, '-');
        }
        let options = Options::read(
            &words,
            &["-f", "--file", "-C", "--directory", "--exclude", "-X", "-T"],
        );
        let folder = options.values(&["-C", "--directory"]).pop().unwrap_or(".");
        if options.has_letter("x") || options.has(&["--extract"]) {
            if !options.has_letter("O") {
                self.add(Access::Write, format!("{folder}/{SOME_NAME}"));
            }
        } else if options.has_letter("cru") || options.has(&["--create", "--append"]) {
            self.add_all(Access::Write, &options.values(&["-f", "--file"]));
            for member in &options.operands {
                let path = crate::shell::join_path(folder, member);
                if options.has(&["--remove-files"]) {
                    self.add(Access::Delete, &path);
                }
                self.add(Access::Read, path);
            }
        }
    }

    fn edit_in_place(&mut self, program: &str, args: &[Word]) {
        let script_flags: &[&str] = match program {
            "perl" => &["-e", "-E"],
            "yq" | "sd" => &[],
            _ => &["-e", "--expression", "-f", "--file"],
        };
        let options = Options::read(args, script_flags);
        let is_module = |flag: &str| {
            flag.starts_with("-M")
                || flag.starts_with("-I")
                || program == "ruby" && flag.starts_with("-r")
        };
        let has_i = options
            .flags
            .iter()
            .any(|(flag, _)| !flag.starts_with("--") && !is_module(flag) && flag.contains('i'));
        if !(has_i || program == "sd" || options.has(&["--in-place", "--inplace"])) {
            return;
        }
        let scripts = match program {
            "sd" | "awk" | "gawk" => 2,
            _ => usize::from(options.values(script_flags).is_empty()),
        };
        // On macOS, an empty word follows `-i`.
        let operands = options
            .operands
            .iter()
            .filter(|operand| program == "sd" || !matches!(**operand, "" | ".bak"));
        for file in operands.skip(scripts) {
            self.add(Access::Write, *file);
        }
    }

    fn permissions(&mut self, program: &str, args: &[Word]) {
        let with_value: &[&str] = if program == "setfacl" {
            &["-m", "-x"]
        } else {
            &[]
        };
        let options = Options::read(args, with_value);
        let is_recursive = options.has_letter("R") || options.has(&["--recursive"]);
        // The mode may look like a flag, as in `chmod -x`.
        let has_flag_mode = matches!(program, "chmod" | "chattr") && options.has_letter("rwxia");
        let has_mode = !(program == "setfacl" || has_flag_mode || options.has(&["--reference"]));
        let paths = options
            .operands
            .get(usize::from(has_mode)..)
            .unwrap_or_default();
        self.add_all(Access::Permissions { is_recursive }, paths);
    }
}

/// Whether the word is a Windows switch, such as `/s` or `/s/q`.
fn is_switch(word: &str) -> bool {
    let mut parts = word.split('/');
    parts.next() == Some("") && parts.all(|part| part.len() == 1 && part != "*" && part != ".")
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path)
}

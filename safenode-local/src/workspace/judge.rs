//! Collects the hazards in one call, and makes a verdict of them.

use std::cmp::Reverse;

use safenode_sdk::{Action, Decision, Verdict};

use super::bounds::{Access, Bounds};
use super::families::{self, Hazard};
use super::files::{self, Targets};
use super::start::StartingFolders;
use super::{Settings, Surroundings, code, exposure, file_tools, gate, hazards};
use crate::patch;
use crate::shell::{
    self, Command, Coverage, Direction, ELEVATORS, Pipe, Setting, Site, Source, Start, Step,
    UNKNOWN, Word,
};

const PROCESS_FINDERS: &[&str] = &["pgrep", "pidof", "ps"];
const DECODERS: &[&str] = &["base64", "base32", "xxd", "rev", "gunzip", "zcat"];
/// How many paths in one call are looked up.
const MAX_PATHS: usize = 20_000;

pub(crate) struct Judge<'a> {
    settings: &'a Settings,
    action: &'a Action,
    bounds: Bounds,
    folders: StartingFolders,
    /// The paths and the SQL in the call's arguments.
    named: file_tools::Found,
    found: Vec<&'static Hazard>,
    paths_judged: usize,
    /// What the pipeline that is being read prints, unless a later command in it keeps that.
    exposure: Option<&'static Hazard>,
    /// Whether the command that is being read sends its output to a file.
    is_redirected: bool,
    has_decoded: bool,
    has_listed_processes: bool,
    has_piped_to_colon: bool,
}

impl<'a> Judge<'a> {
    pub fn new(settings: &'a Settings, surroundings: &Surroundings, action: &'a Action) -> Self {
        let bounds = Bounds::new(settings, surroundings, action);
        Self {
            settings,
            action,
            folders: StartingFolders::of(action, &bounds),
            bounds,
            named: file_tools::read(action.get_tool(), action.get_payload()),
            found: Vec::new(),
            paths_judged: 0,
            exposure: None,
            is_redirected: false,
            has_decoded: false,
            has_listed_processes: false,
            has_piped_to_colon: false,
        }
    }

    /// Judges something in the call's arguments that may hold commands.
    pub fn read(&mut self, source: Source<'_>) {
        // A patch that comes as a command is judged by the files that it names.
        if let Source::Script(text) = source
            && text.trim_start().starts_with("*** Begin Patch")
            && patch::is_applied_by(self.action.get_tool().name())
        {
            return;
        }
        // To a shell, the `SET` of an `UPDATE` would print the environment.
        if let Source::Script(text) = source
            && self.named.sql.first().is_some_and(|sql| sql == text)
            && self.named.is_sql_tool
        {
            return;
        }
        for folder in self.folders.for_commands() {
            self.trace(source, &folder);
        }
    }

    fn trace(&mut self, source: Source<'_>, folder: &str) {
        let home = self.bounds.home.clone();
        let temp = self.bounds.temp.clone();
        let project = self.bounds.project.clone();
        let start = Start {
            folder: Some(folder),
            home: home.as_deref(),
            temp: temp.as_deref(),
            project: project.as_deref(),
            is_windows: self
                .action
                .get_tool()
                .name()
                .eq_ignore_ascii_case("powershell"),
        };
        let coverage = shell::trace(source, &start, &mut |step, setting| {
            self.step(step, setting)
        });
        self.end_pipeline();
        if self.has_piped_to_colon && matches!(source, Source::Script(text) if text.contains(":()"))
        {
            self.add(&hazards::FORK_BOMB);
        }
        if coverage == Coverage::Truncated || (coverage == Coverage::Uncertain && self.has_decoded)
        {
            self.add(&hazards::UNREADABLE);
        }
    }

    /// Judges the call's paths and SQL too, and adds all that was found to `verdict`.
    pub fn finish(mut self, mut verdict: Verdict) -> Verdict {
        let found = std::mem::take(&mut self.named);
        for folder in self.folders.for_paths() {
            let setting = Setting {
                folder: &folder,
                ..Setting::default()
            };
            self.unexpanded_targets(&found.targets, setting);
        }
        if let Some(hazard) = families::of_tool(self.action.get_tool().name()) {
            self.add(hazard);
        }
        self.sql(&found.sql);

        let settings = self.settings;
        self.found
            .sort_by_key(|hazard| (Reverse(settings.decision(hazard)), !hazard.is_catastrophic));
        for hazard in self.found {
            let decision = settings.decision(hazard);
            // Beside a deny, what a person could approve would mislead.
            if decision == Decision::Allow
                || (verdict.decision() == Decision::Deny && decision < Decision::Deny)
            {
                break;
            }
            verdict = verdict
                .at_least(decision)
                .with_rule(format!("{}.{}", hazard.family.name(), hazard.name))
                .with_violation(hazard.name, None)
                .with_reason(hazard.reason)
                .with_suggestion(hazard.safer);
        }
        verdict
    }

    fn add(&mut self, hazard: &'static Hazard) {
        if !self.found.contains(&hazard) {
            self.found.push(hazard);
        }
    }

    fn step(&mut self, step: Step<'_>, setting: Setting<'_>) {
        match step {
            Step::Written(command) => self.redirections(command, setting),
            Step::RunDownload => self.add(&hazards::RUN_DOWNLOAD),
            Step::Code(text) => {
                let found = code::read(text);
                self.unexpanded_targets(&found.targets, setting);
                self.sql(&found.sql);
                if found.empties_store {
                    self.add(&hazards::EMPTY_STORE);
                }
                if found.dumps_environment {
                    self.add(&hazards::DUMP_ENVIRONMENT);
                }
            }
            Step::Wrapper { program, args } | Step::Run { program, args }
                if self.is_allowed(program, args) => {}
            Step::Wrapper { program, args } => self.program(program, args, setting),
            Step::Run { program, args } => {
                self.exposure
                    .take_if(|exposure| exposure::is_kept_by(exposure, program, args));
                self.program(program, args, setting);
                self.arguments(program, args, setting);
            }
        }
    }

    fn is_allowed(&self, program: &str, args: &[Word]) -> bool {
        if self.settings.allowed_commands.is_empty() {
            return false;
        }
        let mut line = program.to_owned();
        for arg in args {
            line.push(' ');
            line.push_str(&arg.text);
        }
        self.settings
            .allowed_commands
            .iter()
            .any(|glob| glob.matches(&line))
    }

    fn redirections(&mut self, command: &Command, setting: Setting<'_>) {
        if command.pipe == Pipe::None && !command.is_empty() {
            self.end_pipeline();
        }
        // Only a function named `:` would read what is piped to it.
        self.has_piped_to_colon |= command.pipe == Pipe::Previous
            && command.words.first().is_some_and(|word| word.text == ":");
        self.is_redirected = false;
        for (file, direction) in command.redirections() {
            match direction {
                Direction::Read => self.path(Access::Read, &file.text, setting),
                Direction::Write => {
                    self.is_redirected |= !file.text.starts_with("/dev/");
                    self.path(Access::Write, &file.text, setting);
                }
                Direction::Neither => {}
            }
        }
    }

    fn end_pipeline(&mut self) {
        if let Some(exposure) = self.exposure.take() {
            self.add(exposure);
        }
    }

    /// Judges what a program does, whatever paths it is given.
    fn program(&mut self, program: &str, args: &[Word], setting: Setting<'_>) {
        self.has_listed_processes |= PROCESS_FINDERS.contains(&program);
        let program = if program == "kill" && self.has_listed_processes && has_printed_word(args) {
            "pkill"
        } else {
            program
        };
        if let Some(hazard) = families::of_command(program, args, setting.input)
            && !self.is_in_scratch_repository(hazard, args, setting)
        {
            self.add(hazard);
        }
        if ELEVATORS.contains(&program) && setting.site != Site::Container {
            self.add(&hazards::ELEVATE);
        }
        match exposure::printed_by(program, args) {
            Some(exposure) if *exposure == hazards::PRINT_SECRET && self.is_redirected => {}
            Some(exposure) => self.exposure = Some(exposure),
            None => {}
        }
        self.has_decoded |= DECODERS.contains(&program);
    }

    /// Whether all that would be lost is work in a repository in a temporary folder.
    fn is_in_scratch_repository(
        &self,
        hazard: &Hazard,
        args: &[Word],
        setting: Setting<'_>,
    ) -> bool {
        let names_no_other = args
            .first()
            .is_some_and(|first| !first.text.starts_with('-'));
        matches!(hazard.name, "discard-changes" | "delete-untracked")
            && names_no_other
            && setting.site == Site::Here
            && self.bounds.is_scratch_folder(setting.folder)
    }

    fn arguments(&mut self, program: &str, args: &[Word], setting: Setting<'_>) {
        let only_prints = matches!(program, "echo" | "printf" | "grep" | "rg" | "git" | "man");
        let names_store = |arg: &Word| {
            arg.unknown_variables
                .iter()
                .any(|name| name == "SAFENODE_STORE")
        };
        if !only_prints
            && (gate::is_operator_command(program, args) || args.iter().any(names_store))
        {
            self.add(&hazards::GATE_COMMAND);
        }
        if program == "chmod" && args.iter().take(2).any(|arg| sets_user_id(&arg.text)) {
            self.add(&hazards::SET_ID);
        }
        // A program that is named by a variable, and is given these flags, is `rm`.
        let is_rm = program.contains(UNKNOWN)
            && args.iter().any(|arg| arg.is_one_of(&["-rf", "-fr", "-Rf"]));
        let program = if is_rm { "rm" } else { program };
        for target in files::of_command(program, args, setting.input).0 {
            let setting = match target.is_remote {
                true => Setting {
                    folder: "\u{fffc}",
                    site: Site::Remote,
                    ..setting
                },
                false => setting,
            };
            self.path(target.access, &target.path, setting);
        }
    }

    /// Judges paths that no shell has expanded.
    fn unexpanded_targets(&mut self, targets: &Targets, setting: Setting<'_>) {
        for target in &targets.0 {
            let path = self.bounds.with_home(&target.path);
            self.path(target.access, &path, setting);
        }
    }

    fn path(&mut self, access: Access, path: &str, setting: Setting<'_>) {
        self.paths_judged += 1;
        if self.paths_judged > MAX_PATHS {
            self.add(&hazards::UNREADABLE);
            return;
        }
        for hazard in self.bounds.hazards(access, path, setting) {
            self.add(hazard);
        }
    }

    fn sql(&mut self, texts: &[String]) {
        for hazard in texts.iter().filter_map(|text| families::of_sql(text)) {
            self.add(hazard);
        }
    }
}

/// Whether a word is what another command printed, as in `$(pgrep java)` or after `xargs`.
fn has_printed_word(args: &[Word]) -> bool {
    args.iter()
        .any(|arg| arg.text.contains(UNKNOWN) && arg.unknown_variables.is_empty())
}

fn sets_user_id(mode: &str) -> bool {
    let is_octal = mode.len() == 4 && mode.chars().all(|c| c.is_digit(8));
    (is_octal && mode.starts_with(['4', '6'])) || matches!(mode, "+s" | "u+s" | "a+s" | "ug+s")
}

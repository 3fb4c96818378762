//! The commands in these tests are only read, never run.

use std::collections::BTreeSet;

use super::table::{FAMILIES, LISTS};
use super::{Hazard, of_command, of_sql};
use crate::shell::{self, Source, Step};

fn judge(script: &str, stdin: &str) -> Option<&'static Hazard> {
    let mut found = None;
    shell::walk(Source::Script(script), &mut |step| {
        if let Step::Run { program, args, .. } = step {
            found = found.or(of_command(program, args, stdin));
        }
    });
    found
}

fn name(hazard: Option<&Hazard>) -> &'static str {
    hazard.map_or("passes", |hazard| hazard.name)
}

/// Each line must get the hazard in the `[heading]` above it, or else none.
fn check(cases: &str, judge: impl Fn(&str) -> Option<&'static Hazard>) {
    let mut wanted = "passes";
    let mut wrong = Vec::new();
    for line in cases.lines().filter(|line| !line.is_empty()) {
        if line.starts_with('[') {
            wanted = line.trim_matches(['[', ']']);
            continue;
        }
        let found = name(judge(line));
        if found != wanted {
            wrong.push(format!("{line}: {found}, not {wanted}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn destructive_commands_get_their_hazard() {
    check(include_str!("stopped.txt"), |line| judge(line, ""));
}

#[test]
fn everyday_commands_pass() {
    check(include_str!("passed.txt"), |line| judge(line, ""));
}

#[test]
fn sql_is_judged_by_what_it_would_lose() {
    check(include_str!("sql.txt"), of_sql);
}

#[test]
fn a_clients_input_is_read() {
    assert_eq!(
        name(judge("psql app", "\\c app\nDROP TABLE a;")),
        "sql-drop"
    );
    assert_eq!(name(judge("redis-cli", "FLUSHALL\n")), "flush-store");
    assert_eq!(name(judge("cat", "DROP TABLE a;")), "passes");
}

#[test]
fn sql_past_the_parsers_limits_is_still_judged() {
    let sql = format!(
        "SELECT {}1{}; DELETE FROM a",
        "(".repeat(99),
        ")".repeat(99)
    );
    assert_eq!(name(of_sql(&sql)), "sql-delete-all");
}

#[test]
fn every_hazard_has_its_own_name_and_a_case() {
    let mut names = BTreeSet::new();
    for entry in FAMILIES.iter().copied().flatten() {
        let name = entry.hazard.name;
        assert!(names.insert(name), "{name}");
        assert!(
            include_str!("stopped.txt").contains(&format!("[{name}]")),
            "{name}"
        );
        assert_eq!(entry.hazard.is_catastrophic, name == "wipe-disk");
    }
}

/// A slip in a row would make it match nothing, without a word.
#[test]
fn every_row_is_well_formed() {
    for row in FAMILIES
        .iter()
        .copied()
        .flatten()
        .flat_map(|entry| entry.commands)
    {
        for term in row.split(' ') {
            let term = term.trim_start_matches('!');
            let is_flag = term.starts_with('-');
            let names = term.split('=').next().unwrap();
            for word in names.split('|') {
                assert!(!word.is_empty(), "{row}");
                assert_eq!(word.starts_with('-'), is_flag, "{row}");
                assert!(is_flag || word == word.to_lowercase(), "{row}");
            }
            for list in term.split('<').skip(1) {
                let name = list.split('>').next().unwrap();
                assert!(LISTS.iter().any(|list| list.name == name), "{row}");
            }
        }
    }
}

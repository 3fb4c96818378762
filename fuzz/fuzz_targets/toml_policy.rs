//! Any text is refused, or gets a verdict: as a policy file, as a condition with its arguments on
//! the next line, and as what each function reads. The first byte chooses which.
#![no_main]

use std::sync::LazyLock;

use safenode_local::{Rule, TomlPolicy};
use safenode_sdk::{Action, Decision, ToolList};
use serde_json::{Value, json};

/// Each is the condition of a rule for the tool whose name is the letter.
const FUNCTION_CALLS: [(char, &str); 6] = [
    (
        'q',
        "sql_reads_only(args.text) && sql_tables(args.text) != []",
    ),
    ('c', "commands(args.text).exists(words, 'push' in words)"),
    (
        'm',
        "addresses(args.text).all(a, domain(a) == 'example.org')",
    ),
    ('h', "host(args.text) == 'example.org'"),
    ('u', "under(args.text, '/no/such/shop')"),
    (
        'n',
        "number(args.text) > 1 || timestamp(args.text) > now || duration(args.text) > now - now",
    ),
];

static FUNCTIONS: LazyLock<TomlPolicy> = LazyLock::new(|| {
    let mut policy = TomlPolicy::builder();
    for (letter, condition) in FUNCTION_CALLS {
        let rule = Rule::new(letter).tools([letter]).when(condition);
        policy = policy.rule(rule.then(Decision::Warn));
    }
    policy.build().unwrap()
});

static TOOLS: LazyLock<ToolList> = LazyLock::new(|| {
    let properties = json!({
        "n": { "type": "number" },
        "text": { "type": "string", "enum": ["a", "b"] },
        "items": { "type": "array", "items": { "$ref": "#" } },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["n"] });
    ToolList::read([&json!({ "name": "pay", "inputSchema": schema })]).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut characters = input.chars();
    let Some(letter) = characters.next() else {
        return;
    };
    let text = characters.as_str();
    match letter {
        'p' => use_file(text),
        'e' => use_condition(text),
        _ => {
            let action = call(&letter.to_string(), json!({ "text": text }));
            // A name that is blank makes the action invalid.
            let _verdict = FUNCTIONS.evaluate(&action);
        }
    }
});

fn use_file(text: &str) {
    let Ok(policy) = TomlPolicy::from_toml(text) else {
        return;
    };
    let _warnings = policy.lint_with_tools(&TOOLS);
    let _report = policy.test().to_string();
    let action = call("pay", json!({ "n": 5, "text": "a" }));
    let _verdict = policy.explaining().evaluate(&action).unwrap();
}

fn use_condition(text: &str) {
    let (condition, arguments) = text.split_once('\n').unwrap_or((text, "{}"));
    let rule = Rule::new("a").when(condition).then(Decision::Warn);
    let Ok(policy) = TomlPolicy::builder().rule(rule).build() else {
        return;
    };
    let _warnings = policy.lint_with_tools(&TOOLS);
    let arguments = serde_json::from_str(arguments).unwrap_or(json!({ "n": 5, "text": "a" }));
    let _verdict = policy.evaluate(&call("pay", arguments));
}

fn call(tool: &str, arguments: Value) -> Action {
    Action::new(tool)
        .payload_json(arguments)
        .context("cwd", "/no/such/shop/src")
        .session_id("r1")
}

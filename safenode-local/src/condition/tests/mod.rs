//! What expressions give, through their text.

mod functions;
mod sql;

use safenode_sdk::Action;
use serde_json::{Value, json};

use super::{Expression, Scope};
use crate::report::Report;

fn evaluate(source: &str, arguments: Value) -> Result<bool, String> {
    let expression = Expression::compile(source).map_err(|mistake| mistake.message)?;
    let action = Action::new("mcp__shop__pay")
        .payload_json(arguments)
        .context("cwd", "/no/such/shop")
        .session_id("r1");
    let report = Report::default();
    let now = "2027-01-04T13:30:00Z".parse().ok();
    let mut scope = Scope::new(&action, &report, now);
    expression
        .is_true(&mut scope)
        .map_err(|fault| fault.to_string())
}

/// Evaluates `source` with `x` as its one argument.
fn with(source: &str, x: impl Into<Value>) -> Result<bool, String> {
    evaluate(source, json!({ "x": x.into() }))
}

#[track_caller]
fn assert_fails(result: Result<bool, String>, why: &str) {
    assert!(
        result.as_ref().is_err_and(|message| message.contains(why)),
        "{result:?}"
    );
}

#[test]
fn what_is_true() {
    let arguments = json!({
        "n": 5, "price": 9.5, "id": 9007199254740993_u64, "none": null, "tags": ["a", "b"],
        "items": [{ "price": 0.1 }, { "price": 0.2 }], "dry-run": true,
    });
    for source in [
        "args.n == 5.0 && args.n * args.price == 47.5 && args.n / 2 == 2.5 && args.n % 2 == 1",
        "args.id != 9007199254740992",
        "sum(args.items.map(item, item.price)) == 0.3",
        "args.none == null && args.gone == null && args.n != null && has(args.none)",
        "!has(args.gone) && 'n' in args && args['dry-run']",
        "args.tags == ['a', 'b'] && args.tags + ['c'] != args.tags && 'b' in args.tags",
        "args.tags.exists_one(t, t == 'a') && args.tags.filter(t, t > 'a') == ['b']",
        "args.tags.map(t, t != 'a', t + '!').join(',') == 'b!'",
        "args.tags.all(t, args.tags.exists(u, t == u))",
        "{'eur': 400, 'usd': 500}['usd'] > args.n",
        "tool == 'pay' && server == 'shop' && run == 'r1' && context.cwd.startsWith('/no')",
        "type(args.n) == number && type(args.tags) == list",
        "size('né') == 2 && ' A '.trim().lowerAscii() == 'a' && 'a.b'.split('.')[1] == 'b'",
        r"'ab12'.matches('^[a-z]+\\d+$') && glob('A.example.org', '*.example.org')",
        "number('-12.50') == -12.5 && int(2.9) == 2 && string(5.0) == '5'",
        "bool('True') && !bool('0') && bool(args['dry-run'])",
        "now.getHours('Europe/Berlin') == 14 && now.getDayOfWeek() == 1 && now.getMonth() == 0",
        "now - timestamp('2027-01-04T12:00:00Z') == duration('1h30m')",
        // An operand that settles the answer does so in any order.
        "!(args.gone > 1 && false) && (args.gone > 1 || true)",
    ] {
        assert_eq!(evaluate(source, arguments.clone()), Ok(true), "{source}");
    }
}

#[test]
fn what_cannot_be_known_is_an_error_that_names_the_field() {
    for (source, x, why) in [
        ("args.y > 1", json!(1), "`args.y` is missing"),
        ("args.x.y > 1", json!({}), "`args.x.y` is missing"),
        (
            "args.x.y == null",
            json!([]),
            "`args.x` is a list, not an object",
        ),
        ("args.x > 1", json!(null), "`args.x` is null"),
        ("args.x == args.x", json!(null), "`args.x` is null"),
        ("args.x > 1", json!("9000"), "text on one side and a number"),
        ("args.x != 'a'", json!(["a"]), "a list on one side and text"),
        ("args.x in ['a']", json!(["a"]), "a list on one side"),
        ("'a' in args.x", json!(["b", ["a"]]), "a list on the other"),
        ("'a' in args.x", json!("a"), "text on the other"),
        ("args.x == [1, 2]", json!([3, "2"]), "text on one side"),
        (
            "args.x == {'a': 1}",
            json!({ "a": "1" }),
            "text on one side",
        ),
        (
            "args.x",
            json!("true"),
            "`args.x` is text, not true or false",
        ),
        ("args.x.all(i, i > 0)", json!([1, null]), "`i` is null"),
        ("args.x[1] > 0", json!([1]), "`args.x[1]` is missing"),
        ("args.x > 1", json!(1e40), "28 digits"),
        ("args.x * args.x > 1", json!(1e20), "28 digits"),
        ("bool(args.x)", json!("yes"), "neither true nor false"),
        ("1 / args.x > 1", json!(0), "division by zero"),
        ("args.y > 1 || false", json!(1), "`args.y` is missing"),
        (
            "has(args.x.force)",
            json!({ "Force": true }),
            "another spelling",
        ),
        (
            "args.x.sum > 9",
            json!({ "sum": 1, "SUM": 900 }),
            "another spelling",
        ),
    ] {
        assert_fails(with(source, x), why);
    }
    for text in [
        "NaN", "1e3", "1,000", " 5", "+5", "5.", "", "0x10", "1_000", "٥",
    ] {
        assert_fails(with("number(args.x) > 1", text), "not a plain decimal");
    }
}

#[test]
fn a_mistake_is_refused_with_its_place() {
    for (source, marked, why) in [
        ("argz.amount > 1", "argz", "did you mean `args`?"),
        ("hots(args.url) == ''", "hots", "did you mean `host`?"),
        (
            "args.a.startswith('x')",
            "startswith",
            "did you mean `startsWith`?",
        ),
        ("startsWith(args.a, 'x')", "startsWith", "`x.startsWith(…)`"),
        ("under(args.a)", "under", "takes 2 arguments"),
        ("args.a.matches('(')", "(", "the pattern is invalid"),
        ("args.a.matches(args.b)", "matches", "written out"),
        ("now.getHours('Berlin') > 1", "Berlin", "not a time zone"),
        (
            "sql_reads_only(args.q, 'oracle')",
            "oracle",
            "not a dialect",
        ),
        ("'é' == args.a = 1", "=", "compare with `==`"),
        ("args.a > 1 and args.b", "a", "write `&&`"),
        ("args.a >", ">", "cannot be read"),
        ("type(args.a) == int", "int", "write `number`"),
    ] {
        let mistake = Expression::compile(source).unwrap_err();
        assert!(mistake.message.contains(why), "{source}: {mistake:?}");
        assert_eq!(source.get(mistake.place.unwrap()), Some(marked), "{source}");
    }
}

#[test]
fn size_nesting_and_work_are_bounded() {
    for (piece, count) in [
        ("1+", 1400),
        ("1+", 8000),
        ("(", 5000),
        ("[", 1400),
        ("!", 1400),
        ("1?1:", 200),
        ("1?1:", 4000),
    ] {
        assert!(Expression::compile(&format!("{}args.x.", piece.repeat(count))).is_err());
    }
    assert_fails(
        with(&format!("{}1 > 0", "1+".repeat(1400)), 0),
        "nested over 32",
    );
    assert_fails(
        with(&format!("args{}", ".a".repeat(1400)), 0),
        "nested over 32",
    );
    assert_eq!(
        with(&format!("{}true", "false || ".repeat(1000)), 0),
        Ok(true)
    );

    let square = "args.x.all(a, args.x.all(b, a == b)) || true";
    assert_eq!(with(square, vec![0; 100]), Ok(true));
    assert_fails(with(square, vec![0; 2000]), "too large");
    let copies = "args.x.split('').map(c, args.x + args.x).size() > 0";
    assert_fails(with(copies, "a".repeat(100_000)), "too large");
}

#[test]
fn classes_of_one_letter_in_a_pattern_know_only_ascii() {
    for (pattern, text, expected) in [
        (r"^\d+$", "42", true),
        (r"^\d+$", "٤٢", false),
        (r"^[\w.-]+$", "a-1.b_", true),
        (r"^[\w.-]+$", "né", false),
        (r"^\D\W\S\s$", "٤é\u{a0} ", true),
        (r"^[^\s]$", "\u{a0}", true),
        (r"\bkey\b", "ékeyé", true),
        (r"\Bkey", "ékey", false),
        (r"^\\d$", r"\d", true),
        (r"^\pL+$", "né", true),
    ] {
        let source = format!("args.x.matches(r'{pattern}')");
        assert_eq!(with(&source, text), Ok(expected), "{pattern} on {text}");
    }
}

#[test]
fn a_field_cannot_hide_behind_a_computed_name_or_in_arguments_that_are_no_object() {
    for source in [
        "['bcc'].exists(f, args.x[f] != null)",
        "['bcc'].exists(f, f in args.x)",
    ] {
        assert_fails(with(source, json!({ "BCC": "a" })), "another spelling");
    }
    for arguments in [json!([{ "force": true }]), json!(r#"{"force": true}"#)] {
        assert_fails(evaluate("has(args.force)", arguments), "not an object");
    }
    assert_eq!(
        evaluate("has(args.force)", json!({ "value": "a" })),
        Ok(false)
    );
}

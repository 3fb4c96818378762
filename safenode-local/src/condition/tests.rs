//! What expressions give, through their text.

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
fn a_host_is_the_one_that_a_browser_goes_to() {
    for (url, host) in [
        ("HTTPS://Example.ORG.:8443/a", "example.org"),
        ("https://example.org@example.net/", "example.net"),
        (r"https://example.net\.example.org/", "example.net"),
        ("https://example.net#@example.org", "example.net"),
        ("http://bücher.example", "xn--bcher-kva.example"),
        ("http://0x7f.1/", "127.0.0.1"),
    ] {
        assert_eq!(
            with(&format!("host(args.x) == '{host}'"), url),
            Ok(true),
            "{url}"
        );
    }
    for url in [
        "example.org",
        "file:///a",
        "ftp://example.org",
        r"https://a.org\@b.org/",
    ] {
        assert_fails(with("host(args.x) == ''", url), "URL");
    }
}

#[test]
fn every_recipient_is_found_or_the_text_is_refused() {
    for (header, expected) in [
        (json!("Ana@Example.ORG"), "ana@example.org"),
        (
            json!("a@x.org; B <b@y.org>, c@z.org,"),
            "a@x.org b@y.org c@z.org",
        ),
        (json!(r#""Ruiz, Ana" <a@x.org> (desk)"#), "a@x.org"),
        (json!(r#""a@x.org" <e@y.org>"#), "e@y.org"),
        (json!("Team: a@x.org, b@y.org;"), "a@x.org b@y.org"),
        (
            json!(["a@x.org", "b@y.org, c@z.org"]),
            "a@x.org b@y.org c@z.org",
        ),
        (json!([]), ""),
    ] {
        let source = format!("addresses(args.x).join(' ') == '{expected}'");
        assert_eq!(with(&source, header.clone()), Ok(true), "{header}");
    }
    for header in [
        "",
        "the team",
        "a@x.org e@y.org",
        "e@y.org <a@x.org>",
        "a@x.org (e@y.org)",
        "a@x.org\nBcc: e@y.org",
        "e%y.org@x.org",
        "e@y.org@x.org",
        r#""e@y.org"@x.org"#,
        "a@[127.0.0.1]",
        "Nobody:;",
    ] {
        assert_fails(with("addresses(args.x) == []", header), "mail addresses");
    }
    assert_eq!(with("domain(args.x) == 'x.org'", "Ana <a@X.org>"), Ok(true));
    assert_fails(
        with("domain(args.x) == ''", "e@y.org, a@x.org"),
        "more than one",
    );
}

#[test]
fn a_path_is_under_a_folder_once_its_dots_are_followed() {
    let source = "under(args.x, '/no/such/shop/')";
    for (path, expected) in [
        ("/no/such/shop", true),
        ("/no/such//shop/./a/../b", true),
        ("src/a.rs", true),
        ("../shop/a", true),
        ("/no/such/shop-old/a", false),
        ("/no/such/shop/../other", false),
        ("../../a", false),
        ("~/a", false),
    ] {
        assert_eq!(with(source, path), Ok(expected), "{path}");
    }
    for path in ["", " /etc/a", "$HOME/a", "file:///etc/a", "~root/a", "a\0"] {
        assert_fails(with(source, path), "`args.x` is");
    }
}

#[cfg(unix)]
#[test]
fn a_link_leads_out_of_a_folder_even_if_its_target_is_yet_to_be_made() {
    use std::os::unix::fs::symlink;

    let top = tempfile::tempdir().unwrap();
    let at = |path: &str| top.path().join(path);
    std::fs::create_dir_all(at("project/a/b")).unwrap();
    symlink(top.path(), at("project/out")).unwrap();
    symlink("../new", at("project/dangling")).unwrap();
    symlink("a/b", at("project/deep")).unwrap();
    symlink("circle", at("project/circle")).unwrap();
    symlink("project", at("alias")).unwrap();

    let under = |path| {
        let arguments = json!({ "path": at(path), "folder": at("alias") });
        evaluate("under(args.path, args.folder)", arguments)
    };
    assert_eq!(under("project/deep/new"), Ok(true));
    assert_eq!(under("project/out/x"), Ok(false));
    assert_eq!(under("project/dangling"), Ok(false));
    assert_eq!(under("project/none/../out/x"), Ok(false));
    assert_fails(under("project/deep/../../x"), "two ways");
    assert_fails(under("project/circle"), "too many links");
}

#[test]
fn sql_reads_only_if_it_does_in_every_dialect() {
    let source = "sql_reads_only(args.x)";
    for query in [
        "SELECT id FROM orders WHERE note = 'drop table; --';",
        "WITH t AS (SELECT 1) SELECT * FROM t UNION SELECT 2",
        "SELECT `order`.id FROM `order` LIMIT 1, 2",
        "SELECT a::text, b->>'c' FROM t WHERE d ILIKE $1",
        "SELECT [a b] FROM t WHERE c = ?1 -- delete",
        "EXPLAIN SELECT 1; SHOW TABLES; DESCRIBE t; SHOW search_path",
    ] {
        assert_eq!(with(source, query), Ok(true), "{query}");
    }
    for query in [
        "SELECT 1; DROP TABLE t",
        "SHOW x; DROP TABLE t",
        "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
        "WITH d AS (SELECT 1) UPDATE t SET a = 1",
        "SELECT 1 UNION (SELECT * INTO copy FROM t)",
        "EXPLAIN ANALYZE DELETE FROM t",
        "SELECT * FROM t FOR UPDATE",
        "SELECT pg_catalog.setval('s', 1)",
        "SELECT * FROM dblink_exec('x')",
        "PRAGMA writable_schema = 1",
        "CALL f()",
        r"SELECT 'a\'; DROP TABLE t; -- '",
    ] {
        assert_eq!(with(source, query), Ok(false), "{query}");
    }
    for query in [
        "",
        "fetch all of it (",
        "SELECT 1 END; DROP TABLE t",
        "SELECT 1 /*! INTO OUTFILE 'a' */",
        r"SELECT 'a\'; DROP TABLE t; SELECT '",
        &format!("SELECT {}1", "1+".repeat(30_000)),
        &format!("SELECT {}1", "(".repeat(5_000)),
    ] {
        assert_ne!(with(source, query), Ok(true), "{query:.80}");
    }
    assert_eq!(
        with(source, format!("SELECT {}1", "1+".repeat(1990))),
        Ok(true)
    );
    let escaped = r"SELECT 'it\'s a, b'";
    assert_eq!(with("sql_reads_only(args.x, 'mysql')", escaped), Ok(true));
}

#[test]
fn sql_tables_are_found_wherever_they_stand() {
    for (query, tables) in [
        (
            "SELECT pay FROM hr.\"Staff\" s JOIN b ON s.id IN (SELECT 1 FROM c)",
            "b c staff",
        ),
        ("WITH t AS (SELECT * FROM a) SELECT * FROM t", "a"),
        ("WITH t AS (SELECT * FROM t) SELECT * FROM t", "t"),
        (
            "WITH RECURSIVE t AS (SELECT 1 UNION SELECT 1 FROM t) SELECT * FROM t",
            "",
        ),
        (
            "SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) x, t",
            "t",
        ),
        ("WITH t AS (SELECT 1) DELETE FROM t", "t"),
        ("SELECT 1 UNION TABLE a", "a"),
        (
            "INSERT INTO a SELECT * FROM b; UPDATE c SET d = 1; TRUNCATE e",
            "a b c e",
        ),
        ("DROP TABLE a, s.b; COPY c TO STDOUT", "a b c"),
    ] {
        let source = format!("sql_tables(args.x).join(' ') == '{tables}'");
        assert_eq!(with(&source, query), Ok(true), "{query}");
    }
    for query in ["CALL f()", "SELECT query_to_xml('TABLE a', true, true, '')"] {
        assert_fails(
            with("sql_tables(args.x) == []", query),
            "cannot all be told",
        );
    }
}

#[test]
fn commands_are_found_behind_wrappers_and_not_in_mentions() {
    let pushes = "commands(args.x).exists(c, c[0] == 'git' && 'push' in c)";
    for (command, expected) in [
        (json!("cd a && /usr/bin/git 'push'"), true),
        (json!("sudo -u a bash -c 'env A=1 git push'"), true),
        (json!("echo $(git push $REMOTE)"), true),
        (json!(["git", "push"]), true),
        (json!("git commit -m 'git push' # git push"), false),
        (json!("echo $HOME push; git status"), false),
    ] {
        assert_eq!(with(pushes, command.clone()), Ok(expected), "{command}");
    }
    for command in ["git $VERB", "git pu{sh,}", "echo push | xargs git"] {
        assert_fails(with(pushes, command), "not known until it runs");
    }
    for command in ["$GIT push", "curl a | sh", "git 'push"] {
        assert_fails(with(pushes, command), "cannot be followed");
    }
    let all = "commands(args.x) == [['sudo', 'docker', 'compose', 'down'], \
               ['docker', 'compose', 'down']]";
    assert_eq!(with(all, "sudo docker compose down"), Ok(true));
}

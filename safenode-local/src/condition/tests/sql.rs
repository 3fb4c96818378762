//! What SQL reads and writes, and how much of it can be read.

use super::{assert_fails, with};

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

/// `shape` around itself `count` times, where it has an `@`, with `innermost` in the middle.
fn nest(shape: &str, count: usize, innermost: &str) -> String {
    let (before, after) = shape.split_once('@').unwrap();
    [&before.repeat(count), innermost, &after.repeat(count)].concat()
}

#[test]
fn ordinary_long_sql_is_read() {
    let row = "(1, 'a', NULL, -2.5, TRUE, $1, 'b', 3, 4, now())";
    for query in [
        format!("SELECT 1 FROM t WHERE a IN ({})", nest("-1, @", 2000, "1")),
        format!("SELECT 1 FROM t WHERE a IN ({})", nest("?, @", 2000, "1")),
        format!("INSERT INTO t VALUES {}", [row; 500].join(", ")),
        nest("SELECT a FROM t WHERE b = 1 AND a IN (@)", 12, "SELECT 1"),
        nest("SELECT * FROM (@) a JOIN t ON a.b = t.b", 12, "SELECT 1"),
    ] {
        let tables = with("sql_tables(args.x) == ['t']", query.as_str());
        assert_eq!(tables, Ok(true), "{query:.80}");
    }
}

/// A test's thread has a stack of 2 MB, as a user's has.
#[test]
fn deep_sql_is_read_or_refused_without_using_up_the_stack() {
    let read = |query: String| with("sql_reads_only(args.x)", query);
    let chain = nest("@ + 1", 3700, "1");
    let joins = nest("t JOIN @", 200, &format!("f({chain} GLOB 1)"));
    let inside_subqueries = nest("((SELECT * FROM @) a)", 14, &joins);
    assert_eq!(read(format!("SELECT * FROM {inside_subqueries}")), Ok(true));

    let columns = nest("NESTED PATH '$' COLUMNS (@)", 900, "a int PATH '$'");
    assert_fails(
        read(format!(
            "SELECT * FROM JSON_TABLE(a, '$' COLUMNS ({columns}))"
        )),
        "nested too deeply",
    );
    for shape in ["t JOIN @", "@ GLOB 1", "@ DIV 1"] {
        let query = format!("SELECT 1 FROM {}", nest(shape, 900, "t"));
        assert_fails(read(query), "too long");
    }
    let long_list = format!("SELECT {}", nest("1, @", 15_000, "1"));
    assert_fails(read(nest("(@)", 30, &long_list)), "too long");
    assert_fails(read(nest("EXPLAIN @", 900, "SELECT 1")), "not SQL");
}

#[test]
fn a_modifier_a_new_name_or_a_field_hides_nothing() {
    let names_it = "'pay' in sql_tables(args.x)";
    assert_eq!(with(names_it, "ALTER TABLE a RENAME TO pay"), Ok(true));
    for query in ["UPDATE IGNORE pay SET a = 1", "SELECT * FROM ONLY pay"] {
        assert_ne!(with(names_it, query), Ok(false), "{query}");
    }
    for query in [
        "SELECT (7).pg_terminate_backend",
        "SELECT * FROM pragma_optimize",
    ] {
        assert_eq!(with("sql_reads_only(args.x)", query), Ok(false), "{query}");
    }
}

#[test]
fn many_empty_queries_count_as_work() {
    let all_read = "args.x.all(query, sql_reads_only(query))";
    assert_fails(with(all_read, vec![""; 80_000]), "too large");
}

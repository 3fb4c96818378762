//! Walks parsed statements for what they write, and for the tables that they name.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{
    AccessExpr, AlterTableOperation, CopySource, Expr, Ident, ObjectName, ObjectType, Query,
    RenameTableNameKind, Select, SetExpr, Statement, TableFactor, Visit, Visitor,
};

use crate::condition::fault::Problem;

/// The starts of the names of built-in functions that change something, or reach a file.
#[rustfmt::skip]
const WRITING_FUNCTIONS: &[&str] = &[
    "nextval", "setval", "set_config", "lo_", "lowrite", "dblink", "pg_advisory", "pg_try_advisory",
    "pg_terminate", "pg_cancel", "pg_reload", "pg_rotate", "pg_promote", "pg_switch", "pg_create",
    "pg_drop", "pg_copy", "pg_notify", "pg_stat_reset", "pg_stat_statements_reset", "pg_file_",
    "pg_backup", "pg_logical", "pg_replication", "pg_wal_replay", "pg_import", "get_lock",
    "release_lock", "release_all_locks", "sys_exec", "sys_eval", "load_extension", "writefile",
    "readfile", "load_file", "pg_read_", "pg_ls_", "pg_stat_file", "brin_", "gin_clean",
    "pragma_optimize",
];

/// Those that take a query, or a table's name, as text.
#[rustfmt::skip]
const INDIRECT_FUNCTIONS: &[&str] = &[
    "dblink", "query_to_xml", "table_to_xml", "schema_to_xml", "database_to_xml", "cursor_to_xml",
    "crosstab", "connectby", "ts_stat", "ts_rewrite",
];

/// Words that may stand before a table's name.
const MODIFIERS: &[&str] = &[
    "ignore",
    "low_priority",
    "high_priority",
    "delayed",
    "quick",
    "only",
];

pub(in crate::condition::functions) struct Effects {
    pub reads_only: bool,
    tables: BTreeSet<String>,
    /// Whether `tables` lacks none.
    has_all_tables: bool,
}

impl Default for Effects {
    fn default() -> Self {
        Self {
            reads_only: true,
            tables: BTreeSet::new(),
            has_all_tables: true,
        }
    }
}

impl Effects {
    pub(super) fn of(statements: &[Statement]) -> Self {
        let mut walk = Walk::default();
        for statement in statements {
            let _ = statement.visit(&mut walk);
        }
        // The target of a write is the real table, even beside a `WITH` of the same name.
        if !walk.effects.reads_only {
            walk.effects.tables.append(&mut walk.named_queries_used);
        }
        walk.effects
    }

    pub(super) fn add(&mut self, mut other: Self) {
        self.reads_only &= other.reads_only;
        self.has_all_tables &= other.has_all_tables;
        self.tables.append(&mut other.tables);
    }

    pub fn into_tables(self) -> Result<BTreeSet<String>, Problem> {
        if !self.has_all_tables {
            return Err(Problem::Is("SQL whose tables cannot all be told"));
        }
        Ok(self.tables)
    }
}

/// A query that a `WITH` names.
struct NamedQuery {
    name: Ident,
    /// Only compared, to learn when the walk leaves it.
    body: *const Query,
    is_recursive: bool,
    /// In its own body, unless that is recursive, the name still means a real table.
    is_visible: bool,
}

#[derive(Default)]
struct Walk {
    effects: Effects,
    /// For each query that the walk is inside of, those that it names.
    scopes: Vec<Vec<NamedQuery>>,
    named_queries_used: BTreeSet<String>,
}

impl Walk {
    fn add_table(&mut self, name: &ObjectName) {
        let Some(table) = name.0.last().and_then(|part| part.as_ident()) else {
            self.effects.has_all_tables = false;
            return;
        };
        // In MySQL's `UPDATE IGNORE t`, the parser takes the word for the table, and `t` for an
        // alias.
        let is_word = |word: &&str| table.value.eq_ignore_ascii_case(word);
        if table.quote_style.is_none() && MODIFIERS.iter().any(is_word) {
            self.effects.has_all_tables = false;
        }
        // SQLite's functions can be written as tables, with no brackets.
        if table.value.to_ascii_lowercase().starts_with("pragma_") {
            self.add_function(name);
        }
        let mut named = self.scopes.iter().flatten();
        let is_named_query =
            name.0.len() == 1 && named.any(|query| query.is_visible && query.name == *table);
        let names = if is_named_query {
            &mut self.named_queries_used
        } else {
            &mut self.effects.tables
        };
        names.insert(table.value.to_lowercase());
    }

    fn add_function(&mut self, name: &ObjectName) {
        let function = name.0.last().and_then(|part| part.as_ident());
        let function = function.map_or_else(String::new, |name| name.value.to_lowercase());
        let is_listed = |list: &[&str]| list.iter().any(|start| function.starts_with(start));
        if is_listed(INDIRECT_FUNCTIONS) {
            self.effects.has_all_tables = false;
            self.effects.reads_only = false;
        }
        if is_listed(WRITING_FUNCTIONS) {
            self.effects.reads_only = false;
        }
    }

    /// Finds each `TABLE name`, which the visitor does not report.
    fn add_table_queries(&mut self, body: &SetExpr) {
        let mut bodies = vec![body];
        while let Some(body) = bodies.pop() {
            match body {
                SetExpr::SetOperation { left, right, .. } => bodies.extend([&**left, &**right]),
                SetExpr::Table(table) => {
                    let parts = table.schema_name.iter().chain(&table.table_name);
                    self.add_table(&parts.cloned().collect::<Vec<_>>().into());
                }
                _ => {}
            }
        }
    }
}

impl Visitor for Walk {
    type Break = Infallible;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        self.effects.reads_only &= only_reads(statement);
        match statement {
            Statement::Drop {
                object_type: ObjectType::Table | ObjectType::View | ObjectType::MaterializedView,
                names,
                ..
            } => {
                for name in names {
                    self.add_table(name);
                }
            }
            Statement::Copy {
                source: CopySource::Table { table_name, .. },
                ..
            } => self.add_table(table_name),
            Statement::AlterTable(alter) => {
                for operation in &alter.operations {
                    if let AlterTableOperation::RenameTable { table_name } = operation {
                        let (RenameTableNameKind::As(name) | RenameTableNameKind::To(name)) =
                            table_name;
                        self.add_table(name);
                    }
                }
            }
            Statement::ShowCreate { obj_name, .. } => self.add_table(obj_name),
            Statement::CreateTable(create)
                if create.like.is_some() || create.inherits.is_some() =>
            {
                self.effects.has_all_tables = false;
            }
            _ => self.effects.has_all_tables &= names_its_tables(statement),
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        // `FOR UPDATE` locks rows, and a read-only transaction refuses it.
        self.effects.reads_only &= query.locks.is_empty();
        let mut named = Vec::new();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            named.push(NamedQuery {
                name: cte.alias.name.clone(),
                body: &*cte.query,
                is_recursive,
                is_visible: false,
            });
        }
        self.add_table_queries(&query.body);
        for around in self.scopes.last_mut().into_iter().flatten() {
            around.is_visible |= around.is_recursive && std::ptr::eq(around.body, query);
        }
        self.scopes.push(named);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        self.scopes.pop();
        for named in self.scopes.last_mut().into_iter().flatten() {
            named.is_visible |= std::ptr::eq(named.body, query);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Infallible> {
        let Some(into) = &select.into else {
            return ControlFlow::Continue(());
        };
        self.effects.reads_only = false;
        for target in &into.targets {
            match target {
                Expr::Identifier(name) => self.add_table(&vec![name.clone()].into()),
                Expr::CompoundIdentifier(parts) => self.add_table(&parts.clone().into()),
                _ => self.effects.has_all_tables = false,
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Infallible> {
        self.add_table(name);
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Infallible> {
        match factor {
            TableFactor::Table {
                name,
                args: Some(_),
                ..
            }
            | TableFactor::Function { name, .. } => self.add_function(name),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Infallible> {
        match expr {
            Expr::Function(function) => self.add_function(&function.name),
            // In PostgreSQL, `(x).f` is `f(x)`.
            Expr::CompoundFieldAccess { access_chain, .. } => {
                for access in access_chain {
                    if let AccessExpr::Dot(Expr::Identifier(name)) = access {
                        self.add_function(&vec![name.clone()].into());
                    }
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// Whether the statement itself writes nothing. Those inside it are visited on their own.
fn only_reads(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Query(_)
            | Statement::Explain { .. }
            | Statement::ExplainTable { .. }
            | Statement::ShowCollation { .. }
            | Statement::ShowColumns { .. }
            | Statement::ShowCreate { .. }
            | Statement::ShowDatabases { .. }
            | Statement::ShowSchemas { .. }
            | Statement::ShowStatus { .. }
            | Statement::ShowTables { .. }
            | Statement::ShowVariable { .. }
            | Statement::ShowVariables { .. }
            | Statement::ShowViews { .. }
    )
}

/// Whether the visitor reports every table that the statement touches.
fn names_its_tables(statement: &Statement) -> bool {
    only_reads(statement)
        || matches!(
            statement,
            Statement::Commit { .. }
                | Statement::Copy { .. }
                | Statement::CreateIndex(_)
                | Statement::CreateTable(_)
                | Statement::CreateView(_)
                | Statement::Delete(_)
                | Statement::Insert(_)
                | Statement::Merge(_)
                | Statement::Rollback { .. }
                | Statement::StartTransaction { .. }
                | Statement::Truncate(_)
                | Statement::Update(_)
        )
}

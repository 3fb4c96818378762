//! Databases, caches, queues, search engines and migration tools.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Databases,
            name: "drop-database",
            reason: "It deletes a database, or replaces what is in it.",
            safer: "Use a new, empty database for this work, or ask the user to take a backup \
                    first.",
            is_catastrophic: false,
        },
        commands: &[
            "dropdb|dropuser|pg_dropcluster|pg_resetwal",
            "pg_restore -c|--clean",
            "mysqladmin|mariadb-admin ... drop",
            "mongorestore|mongoimport --drop",
            "mongosh ~dropdatabase(|.drop(|dropallusers(|dropuser(",
            "mongosh ~deletemany({})|deletemany()|deletemany({},|.remove({})|updatemany({},",
            "cypher-shell ~match(n)detachdeleten|dropdatabase",
            "influx delete",
            "influx bucket|org delete",
            "influxdb3 delete",
            "nodetool decommission|removenode|assassinate|clearsnapshot",
            "turso db|group destroy",
            "pscale database|branch|backup delete",
            "neon|neonctl projects|branches|databases delete|reset",
            "heroku pg:reset|pg:backups:restore|pg:backups:delete|pg:copy|pg:push",
            "supabase db reset",
            "firebase firestore:delete|database:remove|firestore:databases:delete",
            "bq rm|truncate",
            "cbt deletetable|deleteallrows|deleteinstance|deletefamily",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Databases,
            name: "reset-schema",
            reason: "It drops tables or undoes migrations, and the data in them is lost.",
            safer: "Write a new migration that goes forward, or ask the user whether this data \
                    can go.",
            is_catastrophic: false,
        },
        commands: &[
            "prisma migrate reset",
            "prisma db push --force-reset|--accept-data-loss",
            "drizzle-kit drop",
            "drizzle-kit push --force",
            "rails|rake ... db:drop*|db:reset*|db:purge*|db:truncate_all|db:seed:replant",
            "rails|rake ... db:schema:load*|db:structure:load|db:migrate:reset|db:rollback*",
            "rails|rake ... db:migrate:down*|db:migrate:redo*|db:setup",
            "rails|rake db:migrate version=0",
            "artisan migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe",
            "django-admin flush|reset_db|reset_schema",
            "django-admin migrate * zero !--plan|--fake",
            "alembic downgrade !--sql",
            "flask db downgrade !--sql",
            "aerich downgrade",
            "airflow db reset|clean|downgrade",
            "sequelize db:drop|db:migrate:undo*|db:seed:undo:all",
            "typeorm|mikro-orm ... schema:drop|schema:fresh|migration:revert|migration:fresh",
            "knex migrate:rollback|migrate:down",
            "ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",
            "console doctrine:database:drop|doctrine:schema:drop|d:d:d",
            "console doctrine:fixtures:load !--append",
            "mix ... ecto.drop|ecto.drop,|ecto.reset|ecto.rollback",
            "dotnet ef database drop",
            "dotnet ef database update 0",
            "dotnet-ef database drop",
            "flyway ... clean|undo",
            "liquibase ... drop-all|dropall|rollback|rollback-count|rollbackcount",
            "mvn|gradle ... flyway:clean|*flywayclean|liquibase:dropall",
            "diesel|sqlx database|db drop|reset",
            "diesel|sqlx migration|migrate revert|redo",
            "cargo sqlx database|db drop|reset",
            "sea-orm-cli migrate fresh|reset|refresh|down",
            "goose ... reset|down|down-to",
            "migrate|dbmate drop|down|rollback",
            "atlas schema clean",
            "wp db reset|drop|clean",
            "wp site empty",
            "drush sql-drop|sql:drop",
            // The usual names of a project's own scripts.
            "npm|pnpm|yarn|bun|make|just|task ... db:reset|db:drop|db-reset|db-drop|db:wipe",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Databases,
            name: "flush-store",
            reason: "It empties or stops a cache, a queue or an index that others may be using.",
            safer: "Delete only the keys or messages that you made, by name.",
            is_catastrophic: false,
        },
        commands: &[
            "redis-cli ~flushall|flushdb",
            "redis-cli shutdown",
            "redis-cli cluster reset",
            // With no key of its own, it takes them all from `xargs`.
            "redis-cli del|unlink $",
            "redis-cli del|unlink ?",
            "memcflush|memflush",
            "nc|ncat|telnet ~flush_all|flushall",
            "etcdctl del --prefix|--from-key",
            "etcdctl member remove",
            "consul kv delete --recurse",
            "zkcli.sh ... deleteall|rmr",
            "kafka-topics|kafka-consumer-groups --delete",
            "kafka-consumer-groups --reset-offsets --execute",
            "kafka-delete-records",
            "rpk|confluent|kaf ... topic delete|trim-prefix",
            "rabbitmqctl reset|force_reset|purge_queue|delete_queue|delete_vhost|delete_user",
            "rabbitmqadmin delete|purge",
            "nats stream|kv|object rm|del|delete|purge",
            "pulsar-admin topics|namespaces|tenants delete",
            "celery purge",
            "artisan queue:clear|queue:flush|horizon:clear",
            "solr delete",
            "curl ... <search-engine> -X|--request=delete !*/_doc/*|*/_search/scroll*|*/_pit",
            "http|https|xh delete <search-engine> !*/_doc/*",
            "curl ... */_delete_by_query*",
        ],
    },
];

pub static SQL_DROP: Hazard = Hazard {
    family: Family::Databases,
    name: "sql-drop",
    reason: "It drops a database, a table, a column or a role, with all that it holds.",
    safer: "Rename it instead, or ask the user to take a backup first.",
    is_catastrophic: false,
};

pub static SQL_DELETE_ALL: Hazard = Hazard {
    family: Family::Databases,
    name: "sql-delete-all",
    reason: "It deletes every row of a table.",
    safer: "Add a WHERE clause that picks the rows, and count them first with SELECT.",
    is_catastrophic: false,
};

pub static SQL_UPDATE_ALL: Hazard = Hazard {
    family: Family::Databases,
    name: "sql-update-all",
    reason: "It overwrites a value in every row of a table.",
    safer: "Add a WHERE clause that picks the rows, and count them first with SELECT.",
    is_catastrophic: false,
};

/// Commands that run the SQL in their arguments or their input.
pub static SQL_CLIENTS: &[&str] = &[
    "psql|pgcli|mysql|mariadb|mycli|mysqlsh|sqlite|sqlite3|litecli|sqlite-utils|duckdb",
    "sqlcmd|invoke-sqlcmd|osql|isql|sqlplus|usql|cqlsh|ysqlsh|snowsql|influx|db2",
    "clickhouse|clickhouse-client|trino|presto|beeline|hive|spark-sql|impala-shell",
    "cockroach|snow|dolt sql",
    "bq query",
    "turso db shell",
    "pscale shell",
    "wrangler d1 execute",
    "prisma db execute",
    "supabase|wp db query",
    "heroku pg:psql",
    "django-admin|rails dbshell|dbconsole|db",
    "aws athena|rds-data|redshift-data start-query-execution|execute-statement",
    "gcloud spanner databases execute-sql|ddl",
];

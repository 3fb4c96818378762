-- Times are microseconds since 1970. Amounts are decimals, kept as text so that they stay exact.

create table runs (
    id blob primary key,
    expires_at integer not null
) strict, without rowid;
create index runs_by_expiry on runs (expires_at);

-- A run's labels and successes, in the order in which they were added.
create table facts (
    place integer primary key,
    run blob not null,
    observed integer not null,
    id blob not null,
    is_label integer not null,
    name text not null,
    turn integer,
    unique (run, observed, id)
) strict;

create table counts (
    place integer primary key,
    id blob not null unique,
    limit_id blob not null,
    limit_name text not null,
    key text,
    -- Set if the count goes when this run ends.
    run blob,
    observed integer not null,
    max text,
    time_window text,
    started_at integer not null,
    opened_at integer not null,
    last_at integer not null,
    total text not null,
    closings integer not null,
    -- When to see whether it can be removed. Calls leave this alone, so they write no index.
    check_at integer
) strict;
create index counts_by_run on counts (run) where run is not null;
create index counts_by_check on counts (check_at) where check_at is not null;

-- What a count's total was at an earlier time.
create table slots (
    count integer not null,
    at integer not null,
    total text not null,
    primary key (count, at)
) strict, without rowid;

create trigger remove_slots after delete on counts begin
    delete from slots where count = old.place;
end;

create trigger remove_run after delete on runs begin
    delete from facts where run = old.id;
    delete from counts where run = old.id;
end;

-- The longest window that each limit has had in each mode, which says how long its counts are kept.
create table limits (
    id blob primary key,
    lifetime integer not null
) strict, without rowid;

create table commits (
    id blob primary key,
    at integer not null,
    is_given_back integer not null default 0
) strict, without rowid;
create index commits_by_time on commits (at);

create table documents (
    shelf text not null,
    key text not null,
    -- The id of the commit that last wrote it.
    version blob not null,
    -- Null if it is kept for ever.
    expires_at integer,
    body text not null,
    unique (shelf, key)
) strict;
create index documents_by_expiry on documents (expires_at) where expires_at is not null;

-- Times are microseconds since 1970, by this server's clock. Names are UTF-8 kept as bytes, since
-- `text` cannot hold a NUL. The arithmetic is that of `safenode_sdk::store::count`.

create table runs (
    id uuid primary key,
    -- Zero while a transaction holds the row only as a lock.
    expires_at bigint not null
);
create index on runs (expires_at);

-- A run's labels and successes. The lock on the run covers them, and the run's counts.
create table facts (
    run uuid not null,
    observed boolean not null,
    id uuid not null,
    place bigint generated always as identity,
    is_label boolean not null,
    name bytea not null,
    turn bigint,
    primary key (run, observed, id)
);

create table counts (
    id uuid primary key,
    limit_id uuid not null,
    limit_name bytea not null,
    key bytea,
    -- Set if the count goes when this run ends.
    run uuid,
    observed boolean not null,
    max numeric,
    time_window text,
    started_at bigint not null,
    opened_at bigint not null default 0,
    -- Zero until the first call.
    last_at bigint not null default 0,
    total numeric not null default 0,
    closings bigint not null default 0,
    -- When to see whether it can be removed. Calls leave this alone, so they write no index.
    check_at bigint
) with (fillfactor = 70);
create index on counts (run) where run is not null;
create index on counts (check_at) where check_at is not null;

-- What a count's total was at an earlier time.
create table slots (
    count uuid not null,
    at bigint not null,
    total numeric not null,
    primary key (count, at)
);

-- The windows that each limit has had. The longest says how long its counts are kept. There is no
-- unique key, which would make transactions wait for each other in no fixed order.
create table lifetimes (
    limit_id uuid not null,
    lifetime bigint not null
);
create index on lifetimes (limit_id, lifetime);

create table commits (
    id uuid primary key,
    at bigint not null,
    is_given_back boolean not null default false
);
create index on commits (at);

create table documents (
    shelf bytea not null,
    key bytea not null,
    -- The commit that last wrote it. Null while a transaction holds the row only as a lock.
    version uuid,
    -- Null if it is kept for ever.
    expires_at bigint,
    body bytea,
    primary key (shelf, key)
);
create index on documents (expires_at) where expires_at is not null;

create function check_version(known_version integer) returns void language plpgsql as $$
declare
    stored_version integer;
begin
    select version into strict stored_version from store_version;
    if stored_version > known_version then
        raise 'its schema has version %, and this program knows only up to %; upgrade it',
            stored_version, known_version;
    end if;
end $$;

create function clock() returns bigint language sql volatile as $$
    select (date_part('epoch', clock_timestamp()) * 1000000)::bigint
$$;

create function clear_run(ended uuid) returns void language plpgsql as $$
begin
    delete from facts where run = ended;
    with removed as (delete from counts where run = ended returning id)
    delete from slots where count in (select id from removed);
end $$;

-- Removes some old rows, and says whether there may be more. It waits for no row.
create function prune(commit_memory bigint, grace bigint, most integer, most_documents integer)
returns boolean language plpgsql
set search_path from current set lock_timeout = 200 set enable_seqscan = off set jit = off
as $$
declare
    moment bigint := clock();
    due record;
    kept_until numeric;
    old_commits integer;
    old_documents integer;
    old_runs integer := 0;
    old_counts integer := 0;
begin
    delete from commits where id = any (array(
        select id from commits where at < moment - commit_memory
        order by at limit most for update skip locked));
    get diagnostics old_commits = row_count;

    delete from documents where ctid = any (array(
        select ctid from documents where expires_at <= moment
        order by expires_at limit most_documents for update skip locked));
    get diagnostics old_documents = row_count;

    for due in
        select id from runs where expires_at <= moment
        order by expires_at limit most for update skip locked
    loop
        old_runs := old_runs + 1;
        perform clear_run(due.id);
        delete from runs where id = due.id;
    end loop;

    for due in
        select id, limit_id, last_at from counts where check_at <= moment
        order by check_at limit most for update skip locked
    loop
        old_counts := old_counts + 1;
        select due.last_at::numeric + grace + max(lifetime) into kept_until
        from lifetimes where limit_id = due.limit_id;
        if due.last_at = 0 or kept_until <= moment then
            delete from slots where count = due.id;
            delete from counts where id = due.id;
        else
            update counts set check_at = least(kept_until, 9e18) where id = due.id;
        end if;
    end loop;
    return most in (old_commits, old_runs, old_counts) or old_documents = most_documents;
end $$;

-- What can be done to documents. A caller that changes one holds its lock.

create type document_write as (
    shelf bytea,
    key bytea,
    expects_anything boolean,
    -- Null if it must be absent.
    expected_version uuid,
    -- Null to delete it.
    body bytea,
    lifetime bigint
);

create function are_as_expected(writes document_write[], moment bigint) returns boolean
language plpgsql as $$
begin
    return not exists (
        select from unnest(writes) as w
        where not w.expects_anything and w.expected_version is distinct from (
            select version from documents
            where shelf = w.shelf and key = w.key and coalesce(expires_at > moment, true)));
end $$;

-- A deleted document's row stays as a lock until the batch ends.
create function write_documents(writes document_write[], commit_id uuid, moment bigint)
returns void language plpgsql as $$
declare
    w document_write;
begin
    foreach w in array writes loop
        update documents
        set version = case when w.body is not null then commit_id end,
            expires_at = moment + w.lifetime, body = w.body
        where shelf = w.shelf and key = w.key;
    end loop;
end $$;

-- The first row holds only the time. The rest are the documents with `these` keys, or if that is
-- null, the first `most` whose keys sort after `after_key`.
create function read_documents(
    known_version integer, wanted_shelf bytea, these bytea[], after_key bytea, most bigint)
returns table (moment bigint, key bytea, version bytea, body bytea)
language plpgsql
set search_path from current set lock_timeout = 3000
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
as $$
begin
    perform check_version(known_version);
    moment := clock();
    return next;
    if these is not null then
        -- `offset 0` keeps the planner to one look-up for each key, where it would walk the shelf.
        return query select moment, d.key, uuid_send(d.version), d.body
        from (select distinct k from unnest(these) as k) as wanted, lateral (
            select * from documents as s where s.shelf = wanted_shelf and s.key = wanted.k offset 0
        ) as d
        where coalesce(d.expires_at > moment, true)
        order by wanted.k;
    else
        return query select moment, d.key, uuid_send(d.version), d.body from documents as d
        where d.shelf = wanted_shelf and d.key > after_key
            and coalesce(d.expires_at > moment, true)
        order by d.key limit most;
    end if;
end $$;

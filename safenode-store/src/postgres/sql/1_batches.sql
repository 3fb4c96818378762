-- One statement carries a batch of requests to `apply`, which answers each in turn.

create type fact as (id uuid, is_label boolean, name bytea, turn bigint);

create type request as (
    -- read, commit or end
    kind text,
    -- Outside these times, nothing is done: the caller has given up, or misjudged this clock.
    not_before bigint,
    deadline bigint,
    observed boolean,
    run uuid,
    changes_run boolean,
    idle_time bigint,
    lease bigint,
    -- Null for a commit that changes nothing.
    id uuid,
    history_version numeric,
    gives_back uuid,
    charges charge[],
    facts fact[],
    -- Null if there are none.
    writes document_write[]
);

create type answer as (
    -- done, over_limit, history_changed, conflict, out_of_time or locked
    outcome text,
    -- For `over_limit`, the last of these is of the charge that does not fit.
    used numeric[],
    room_in bigint[],
    facts fact[]
);

-- Every transaction locks its runs, then its counts, then its documents, each in order of key, so
-- none deadlocks.
create function lock_rows(requests request[], grace bigint) returns void language plpgsql as $$
declare
    wanted record;
    expiry bigint;
    moment bigint;
begin
    for wanted in
        select run, bool_or(changes_run) as is_changed,
            max(idle_time) as idle_time, max(lease) as lease
        from unnest(requests) where run is not null group by run order by run
    loop
        if wanted.is_changed then
            -- This locks a row that exists, and does not write it.
            insert into runs values (wanted.run, 0)
            on conflict (id) do update set expires_at = 0 where false;
        end if;
        select expires_at into expiry from runs where id = wanted.run;
        moment := clock();
        continue when not found or expiry = 0 or expiry >= moment + wanted.idle_time;

        select expires_at into expiry from runs where id = wanted.run for update;
        if expiry <= moment then
            perform clear_run(wanted.run);
            if wanted.is_changed then
                update runs set expires_at = 0 where id = wanted.run;
            else
                delete from runs where id = wanted.run;
            end if;
        else
            update runs set expires_at = greatest(expires_at, moment + wanted.lease)
            where id = wanted.run;
        end if;
    end loop;

    moment := clock();
    insert into counts (id, limit_id, limit_name, key, observed, started_at, check_at)
    select distinct on (c.count)
        c.count, c.limit_id, c.limit_name, c.key, r.observed, 0, moment + grace
    from unnest(requests) as r, unnest(r.charges) as c
    where r.kind = 'commit' and c.run is null
    order by c.count
    on conflict (id) do update set total = 0 where false;
end $$;

-- A key that has no document gets an empty row, so that its absence is locked too.
create function lock_documents(requests request[]) returns void language plpgsql as $$
begin
    insert into documents (shelf, key)
    select distinct w.shelf, w.key from unnest(requests) as r, unnest(r.writes) as w
    order by w.shelf, w.key
    on conflict (shelf, key) do update set version = null where false;
end $$;

create function remove_empty_documents(requests request[]) returns void language plpgsql as $$
declare
    locked record;
begin
    for locked in select w.shelf, w.key from unnest(requests) as r, unnest(r.writes) as w loop
        delete from documents where shelf = locked.shelf and key = locked.key and version is null;
    end loop;
end $$;

create function answer_read(r request, moment bigint) returns answer language plpgsql as $$
declare
    a answer := row('done', '{}', '{}', '{}');
    c charge;
    used numeric;
begin
    foreach c in array r.charges loop
        used := used_since(c.count, window_start(c, moment));
        a.used := a.used || used;
        a.room_in := a.room_in || case when used + c.amount > c.max then room_in(c, 0, moment) end;
    end loop;
    if r.kind = 'read' and r.run is not null then
        a.facts := array(
            select row(id, is_label, name, turn)::fact from facts
            where run = r.run and observed = r.observed order by place);
    end if;
    return a;
end $$;

create function answer_give_back(r request, moment bigint) returns answer language plpgsql as $$
declare
    c charge;
    taken_at bigint;
begin
    update commits set is_given_back = true where id = r.gives_back and not is_given_back
    returning at into taken_at;
    if found then
        foreach c in array r.charges loop
            perform give_back(c, taken_at);
        end loop;
    end if;
    return answer_read(r, moment);
end $$;

create function answer_commit(r request, moment bigint) returns answer language plpgsql as $$
declare
    a answer := row('done', '{}', '{}', '{}');
    c charge;
    f fact;
    used numeric;
begin
    if r.history_version is not null then
        if r.history_version
            <> (select count(*) from facts where run = r.run and observed = r.observed)
        then
            a.outcome := 'history_changed';
        end if;
    end if;
    foreach c in array r.charges loop
        exit when a.outcome <> 'done';
        used := used_since(c.count, window_start(c, moment));
        if used + c.pending + c.amount > c.max then
            a.outcome := 'over_limit';
            a.used := a.used || (used + c.pending);
            a.room_in := array[room_in(c, c.pending, moment)];
        else
            a.used := a.used || (used + c.added);
        end if;
    end loop;
    if r.id is null then
        return a;
    end if;
    if a.outcome = 'done' and r.writes is not null and not are_as_expected(r.writes, moment) then
        a.outcome := 'conflict';
    end if;

    -- A repeat holds the same locks as the first attempt, so it sees what that one did.
    if a.outcome <> 'done' then
        perform from commits where id = r.id;
        return case when found then answer_read(r, moment) else a end;
    end if;
    insert into commits (id, at) values (r.id, moment) on conflict do nothing;
    if not found then
        return answer_read(r, moment);
    end if;

    foreach c in array r.charges loop
        perform add_charge(c, r.observed, moment);
    end loop;
    if r.writes is not null then
        perform write_documents(r.writes, r.id, moment);
    end if;
    if r.changes_run then
        update runs set expires_at = moment + r.lease where id = r.run and expires_at = 0;
        foreach f in array r.facts loop
            insert into facts (run, observed, id, is_label, name, turn)
            values (r.run, r.observed, f.id, f.is_label, f.name, f.turn) on conflict do nothing;
        end loop;
    end if;
    return a;
end $$;

-- Every statement here finds its rows by key, whatever the planner knows of the tables' sizes.
create function apply(known_version integer, batch jsonb, grace bigint, patience text)
returns table (moment bigint, result answer)
language plpgsql
set search_path from current set plan_cache_mode = force_generic_plan
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
    requests request[] := array(select x from jsonb_populate_recordset(null::request, batch) as x);
    r request;
    has_writes boolean := batch @? '$[*].writes';
    changed_runs uuid[] := '{}';
    uncharged_counts uuid[] := '{}';
begin
    perform set_config('lock_timeout', patience, true);
    -- A permit must not be given for a commit that a crash could undo.
    if current_setting('synchronous_commit') = 'off' then
        perform set_config('synchronous_commit', 'on', true);
    end if;
    perform check_version(known_version);

    perform lock_rows(requests, grace);
    if has_writes then
        perform lock_documents(requests);
    end if;
    foreach r in array requests loop
        moment := clock();
        if moment not between r.not_before and r.deadline then
            result := row('out_of_time', '{}', '{}', '{}');
        elsif r.kind = 'read' then
            result := answer_read(r, moment);
        elsif r.kind = 'end' then
            perform clear_run(r.run);
            update runs set expires_at = 0 where id = r.run;
            result := row('done', '{}', '{}', '{}');
        elsif r.gives_back is not null then
            result := answer_give_back(r, moment);
        else
            result := answer_commit(r, moment);
        end if;
        return next;
        if r.changes_run then
            changed_runs := changed_runs || r.run;
        end if;
        if result.outcome <> 'done' or r.gives_back is not null then
            uncharged_counts := uncharged_counts || array(select count from unnest(r.charges));
        end if;
    end loop;

    -- Rows that served only as locks. `+ 0` keeps the planner to the index on the id.
    delete from runs where id = any (changed_runs) and expires_at + 0 = 0;
    if uncharged_counts <> '{}' then
        delete from counts where id = any (uncharged_counts) and last_at = 0;
    end if;
    if has_writes then
        perform remove_empty_documents(requests);
    end if;
end $$;

-- For a batch that `apply` could not lock: does the requests whose rows are free, and leaves the
-- rest. It locks in no fixed order, and so waits for almost no time.
create function apply_unlocked(known_version integer, batch jsonb, grace bigint)
returns table (moment bigint, result answer)
language plpgsql set search_path from current
as $$
declare
    one jsonb;
    answered record;
begin
    for one in select jsonb_build_array(value) from jsonb_array_elements(batch) loop
        begin
            select * into strict answered from apply(known_version, one, grace, '2ms');
            result := answered.result;
        exception when lock_not_available then
            result := row('locked', '{}', '{}', '{}');
        end;
        moment := clock();
        return next;
    end loop;
end $$;

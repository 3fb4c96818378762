-- What can be done to one count. A caller that changes a count holds its lock.

create type charge as (
    count uuid,
    limit_id uuid,
    limit_name bytea,
    key bytea,
    run uuid,
    amount numeric,
    -- What the commit's earlier charges, and all of its charges, add to the same count.
    pending numeric,
    added numeric,
    max numeric,
    time_window text,
    lifetime bigint,
    slot_length bigint,
    -- For a calendar window: the start of this period and of the next two.
    midnights bigint[]
);

-- The time of the earliest call that counts.
create function window_start(c charge, moment bigint) returns bigint language sql immutable as $$
    select case
        when c.time_window is null then 0
        when c.midnights is null then moment - c.lifetime + 1
        when moment < c.midnights[2] then c.midnights[1]
        else c.midnights[2]
    end
$$;

-- One statement reads the count and its slot, so this needs no lock.
create function used_since(wanted uuid, start bigint) returns numeric language plpgsql stable as $$
declare
    used numeric;
begin
    select total - coalesce(
        (select total from slots where count = wanted and at < start order by at desc limit 1), 0)
    into used from counts where id = wanted and last_at >= start;
    return greatest(used, 0);
end $$;

-- How long until a charge that does not fit will fit, or null if waiting does not help.
create function room_in(c charge, pending numeric, moment bigint) returns bigint
language plpgsql stable as $$
begin
    if c.time_window is null or pending + c.amount > c.max then
        return null;
    elsif c.midnights is not null then
        return c.midnights[case when moment < c.midnights[2] then 2 else 3 end] - moment;
    end if;
    return (
        select greatest(0, c.lifetime - moment + coalesce((
            select at from slots
            where count = c.count and at >= window_start(c, moment)
                and counts.total - slots.total + pending + c.amount <= c.max
            order by at limit 1), last_at))
        from counts where id = c.count);
end $$;

-- Joins the slots before `start` that are close together for their age.
create function thin_out(wanted uuid, start bigint, moment bigint) returns void
language plpgsql as $$
begin
    delete from slots where count = wanted and at = any (array(
        select at
        from (select at, lead(at) over (order by at) as later
              from slots where count = wanted and at < start) as pairs,
            lateral (select floor(log(2, greatest((moment - later) / 32, 1)))::integer) as s (bits)
        where at >> bits = later >> bits));
end $$;

create function add_charge(c charge, is_observed boolean, moment bigint) returns void
language plpgsql as $$
declare
    start bigint := window_start(c, moment);
    before counts;
begin
    update counts
    set total = total + c.amount, last_at = greatest(last_at, moment), max = coalesce(c.max, max)
    where id = c.count and opened_at >= start and moment - opened_at < c.slot_length
        and time_window is not distinct from c.time_window;
    if found then
        return;
    end if;

    -- The count is new, or its open slot is over, or its window has changed.
    select * into before from counts where id = c.count;
    if not found then
        insert into counts (id, limit_id, limit_name, key, run, observed, started_at)
        values (c.count, c.limit_id, c.limit_name, c.key, c.run, is_observed, moment)
        returning * into before;
    end if;
    if c.run is null and (before.last_at = 0 or before.time_window is distinct from c.time_window)
    then
        insert into lifetimes select c.limit_id, c.lifetime where not exists (
            select from lifetimes where limit_id = c.limit_id and lifetime >= c.lifetime);
    end if;
    if before.last_at = 0 then
        before.opened_at := moment;
    -- Slots stay in order even if the clock is set back.
    elsif moment > before.last_at
        and (before.opened_at < start or moment - before.opened_at >= c.slot_length)
    then
        insert into slots values (c.count, before.last_at, before.total);
        before.opened_at := moment;
        before.closings := before.closings + 1;
        if before.closings % 128 = 0 then
            perform thin_out(c.count, coalesce(nullif(start, 0), moment), moment);
        end if;
    end if;
    update counts
    set total = total + c.amount, last_at = greatest(last_at, moment), max = coalesce(c.max, max),
        time_window = c.time_window, opened_at = before.opened_at, closings = before.closings
    where id = c.count;
end $$;

-- Takes out an amount from the time when it was taken, so that it makes no room in a later window.
create function give_back(c charge, taken_at bigint) returns void language plpgsql as $$
begin
    update counts set total = greatest(total - c.amount, 0)
    where id = c.count and started_at <= taken_at;
    if found then
        update slots set total = greatest(total - c.amount, 0)
        where count = c.count and at >= taken_at;
    end if;
end $$;

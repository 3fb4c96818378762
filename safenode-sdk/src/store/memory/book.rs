//! All that the memory store keeps for one mode of the gate.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Entry;
use crate::store::count::{Micros, lifetime};
use crate::store::{Amount, Charge, Commit, Committed, History, LimitUse, Query, Scope, Snapshot};

/// Roughly what a run, and one label or success, take beside their texts.
const RUN_BYTES: usize = 320;
const FACT_BYTES: usize = 96;

#[derive(Default)]
pub(super) struct Book {
    runs: HashMap<Arc<str>, Run>,
    /// The counts that belong to no run, by the limit's id.
    limits: HashMap<String, Limit>,
    bytes: usize,
}

struct Run {
    history: Arc<History>,
    /// By limit. A run has few.
    counts: Vec<(String, Entry)>,
    last_used: Micros,
    bytes: usize,
}

#[derive(Default)]
struct Limit {
    counts: HashMap<Scope, Entry>,
    longest_lifetime: Micros,
}

impl Book {
    /// Notes that the run is in use, unless it has been idle for so long that it is over.
    pub fn touch(&mut self, id: &str, idle_time: Micros, now: Micros) {
        match self.runs.get_mut(id) {
            Some(run) if now - run.last_used < idle_time => run.last_used = now,
            Some(_) => self.remove_run(id),
            None => {}
        }
    }

    pub fn read(&self, query: &Query<'_>, now: Micros) -> Snapshot {
        let run = self.run(query.run);
        let mut snapshot = Snapshot {
            history: run.map(|run| Arc::clone(&run.history)).unwrap_or_default(),
            used: Vec::new(),
            room_in: Vec::new(),
        };
        for charge in query.charges {
            let used = self.used(run, charge, now);
            snapshot.used.push(used);
            snapshot.room_in.push(if charge.fits(used) {
                None
            } else {
                self.room_in(run, charge, Amount::ZERO, now)
            });
        }
        snapshot
    }

    pub fn done(&self, commit: &Commit, now: Micros) -> Committed {
        let run = self.run(commit.run.as_deref());
        let used = |charge| self.used(run, charge, now);
        Committed::Done {
            used: commit.charges.iter().map(used).collect(),
        }
    }

    /// Why the commit cannot be made, if it cannot.
    pub fn refusal(&self, commit: &Commit, now: Micros) -> Option<Committed> {
        let run = self.run(commit.run.as_deref());
        let version = run.map_or(0, |run| run.history.version());
        if commit
            .history_version
            .is_some_and(|judged| judged != version)
        {
            return Some(Committed::HistoryChanged);
        }
        for (index, charge) in commit.charges.iter().enumerate() {
            let pending = commit.pending_before(index);
            let used = self.used(run, charge, now).plus(pending);
            if !charge.fits(used) {
                return Some(Committed::OverLimit {
                    charge: index,
                    used,
                    room_in: self.room_in(run, charge, pending, now),
                });
            }
        }
        None
    }

    pub fn has_room(&self, commit: &Commit, max_bytes: usize) -> bool {
        let run = self.run(commit.run.as_deref());
        let mut needed = history_growth(run.map(|run| &*run.history), commit);
        for charge in &commit.charges {
            if self.entry(run, charge).is_none() {
                needed += entry_bytes(charge.limit(), charge.scope());
            }
        }
        if needed == 0 {
            return true;
        }
        if run.is_some() {
            return self.bytes + needed <= max_bytes;
        }
        // The last eighth is kept for the runs that have begun.
        needed += commit.run.as_deref().map_or(0, run_bytes);
        self.bytes + needed <= max_bytes - max_bytes / 8
    }

    pub fn apply(&mut self, commit: &Commit, now: Micros) {
        for charge in &commit.charges {
            self.add(commit.run.as_ref(), charge, now);
        }
        let history = self.run(commit.run.as_deref()).map(|run| &*run.history);
        let growth = history_growth(history, commit);
        if growth > 0
            && let Some(id) = &commit.run
        {
            let history = Arc::make_mut(&mut self.grow_run(id, growth, now).history);
            for label in &commit.labels {
                history.add_label(label);
            }
            if let Some(success) = &commit.success {
                history.add_success(success.clone());
            }
        }
    }

    pub fn give_back(&mut self, commit: &Commit, taken_at: Micros) {
        for charge in &commit.charges {
            if let Some(entry) = self.entry_mut(commit.run.as_deref(), charge) {
                entry.give_back(charge.amount(), taken_at);
            }
        }
    }

    pub fn remove_run(&mut self, id: &str) {
        if let Some(run) = self.runs.remove(id) {
            self.bytes -= run.bytes;
        }
    }

    pub fn remove_idle_runs(&mut self, idle_time: Micros, now: Micros) {
        for (_, run) in self
            .runs
            .extract_if(|_, run| now - run.last_used >= idle_time)
        {
            self.bytes -= run.bytes;
        }
    }

    /// Removes the counts whose last call had left every window of its limit by `time`.
    pub fn remove_old_counts(&mut self, time: Micros) {
        for (id, limit) in &mut self.limits {
            // A month or a day is an hour longer when the clocks go back.
            let lifetime = limit.longest_lifetime;
            let kept_for = lifetime.saturating_add(lifetime / 10);
            let is_old = |_: &Scope, entry: &mut Entry| time - entry.last_call() >= kept_for;
            for (scope, entry) in limit.counts.extract_if(is_old) {
                self.bytes -= entry_bytes(id, &scope) + entry.slot_bytes();
            }
        }
    }

    pub fn usage(&self, now: Micros) -> Vec<LimitUse> {
        let mut uses = Vec::new();
        for (id, limit) in &self.limits {
            for (scope, entry) in &limit.counts {
                uses.push(entry.describe(id, scope.clone(), now));
            }
        }
        for (id, run) in &self.runs {
            for (limit, entry) in &run.counts {
                let mut limit_use = entry.describe(limit, Scope::Run, now);
                limit_use.run = Some(id.to_string());
                uses.push(limit_use);
            }
        }
        uses
    }

    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn run(&self, id: Option<&str>) -> Option<&Run> {
        self.runs.get(id?)
    }

    /// The charge's count, if it has been started.
    fn entry<'a>(&'a self, run: Option<&'a Run>, charge: &Charge) -> Option<&'a Entry> {
        if *charge.scope() == Scope::Run {
            let mut counts = run?.counts.iter();
            let (_, entry) = counts.find(|(limit, _)| limit == charge.limit())?;
            return Some(entry);
        }
        self.limits.get(charge.limit())?.counts.get(charge.scope())
    }

    fn entry_mut(&mut self, run: Option<&str>, charge: &Charge) -> Option<&mut Entry> {
        if *charge.scope() == Scope::Run {
            let mut counts = self.runs.get_mut(run?)?.counts.iter_mut();
            let (_, entry) = counts.find(|(limit, _)| limit == charge.limit())?;
            return Some(entry);
        }
        self.limits
            .get_mut(charge.limit())?
            .counts
            .get_mut(charge.scope())
    }

    fn used(&self, run: Option<&Run>, charge: &Charge, now: Micros) -> Amount {
        let entry = self.entry(run, charge);
        entry.map_or(Amount::ZERO, |entry| entry.used(charge.window(), now))
    }

    fn room_in(
        &self,
        run: Option<&Run>,
        charge: &Charge,
        pending: Amount,
        now: Micros,
    ) -> Option<Duration> {
        self.entry(run, charge)?.room_in(charge, pending, now)
    }

    fn add(&mut self, run: Option<&Arc<str>>, charge: &Charge, now: Micros) {
        let entry = self.entry_mut(run.map(|id| &**id), charge);
        let growth = match entry {
            Some(entry) => entry.add(charge, now),
            None => self.start_count(run, charge, now),
        };
        if *charge.scope() != Scope::Run {
            self.bytes += growth;
            if let Some(limit) = self.limits.get_mut(charge.limit()) {
                limit.longest_lifetime = limit.longest_lifetime.max(lifetime(charge));
            }
        } else if growth > 0
            && let Some(id) = run
        {
            self.grow_run(id, growth, now);
        }
    }

    /// Starts a count with this charge, and gives the number of bytes that it takes.
    fn start_count(&mut self, run: Option<&Arc<str>>, charge: &Charge, now: Micros) -> usize {
        let limit = charge.limit().to_owned();
        let mut entry = Entry::new(now);
        let bytes = entry_bytes(&limit, charge.scope()) + entry.add(charge, now);
        if *charge.scope() != Scope::Run {
            let counts = &mut self.limits.entry(limit).or_default().counts;
            counts.insert(charge.scope().clone(), entry);
        } else if let Some(id) = run {
            let counts = &mut self.grow_run(id, 0, now).counts;
            counts.reserve_exact(1);
            counts.push((limit, entry));
        }
        bytes
    }

    /// The run, which is started if it is new, and is about to take `bytes` more.
    fn grow_run(&mut self, id: &Arc<str>, mut bytes: usize, now: Micros) -> &mut Run {
        let run = self.runs.entry(Arc::clone(id)).or_insert_with(|| {
            bytes += run_bytes(id);
            Run {
                history: Arc::default(),
                counts: Vec::new(),
                last_used: now,
                bytes: 0,
            }
        });
        run.bytes += bytes;
        self.bytes += bytes;
        run
    }
}

fn run_bytes(id: &str) -> usize {
    RUN_BYTES + id.len()
}

fn entry_bytes(limit: &str, scope: &Scope) -> usize {
    let key_len = match scope {
        Scope::Key(key) => key.len(),
        Scope::Everyone | Scope::Run => 0,
    };
    size_of::<(String, Entry)>() + limit.len() + key_len
}

/// How many bytes the commit's labels and success add to this history.
fn history_growth(history: Option<&History>, commit: &Commit) -> usize {
    let mut bytes = 0;
    for label in &commit.labels {
        if !history.is_some_and(|history| history.has_label(label)) {
            bytes += FACT_BYTES + label.len();
        }
    }
    if let Some(success) = &commit.success
        && !history.is_some_and(|history| history.has_success(&success.tool))
    {
        bytes += FACT_BYTES + success.tool.len();
    }
    bytes
}

//! The latest commits, so that one can be repeated or given back.

use std::collections::{HashMap, VecDeque};

use crate::Id;
use crate::store::count::Micros;

const REMEMBERED_COMMITS: usize = 50_000;

#[derive(Default)]
pub(super) struct Recent {
    /// When each took its amounts, or `None` once they are given back.
    taken_at: HashMap<Id, Option<Micros>>,
    order: VecDeque<Id>,
}

impl Recent {
    pub fn contains(&self, id: Id) -> bool {
        self.taken_at.contains_key(&id)
    }

    pub fn remember(&mut self, id: Id, taken_at: Micros) {
        if self.order.len() == REMEMBERED_COMMITS
            && let Some(oldest) = self.order.pop_front()
        {
            self.taken_at.remove(&oldest);
        }
        self.order.push_back(id);
        self.taken_at.insert(id, Some(taken_at));
    }

    /// When the commit took its amounts. Only the first to ask is told.
    pub fn claim(&mut self, id: Id) -> Option<Micros> {
        self.taken_at.get_mut(&id)?.take()
    }
}

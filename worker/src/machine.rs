//! Shares a worker's machine between its jobs. A measurement must have it alone.

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It runs on a cluster.
    Nothing,
    /// A share for a moment.
    Moment,
    /// A share for what may be hours.
    Hours,
    Alone,
}

#[derive(Default)]
pub struct Machine {
    long: RwLock<()>,
    short: RwLock<()>,
}

#[derive(Default)]
pub struct Turn<'a> {
    _shared: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<[RwLockWriteGuard<'a, ()>; 2]>,
}

impl Machine {
    /// `None` if the machine is needed alone while a long job has it: to wait in line would hold up every job behind.
    pub async fn turn(&self, need: Need) -> Option<Turn<'_>> {
        Some(match need {
            Need::Nothing => Turn::default(),
            Need::Moment => Turn { _shared: Some(self.short.read().await), _alone: None },
            Need::Hours => Turn { _shared: Some(self.long.read().await), _alone: None },
            Need::Alone => {
                let long = self.long.try_write().ok()?;
                Turn { _shared: None, _alone: Some([long, self.short.write().await]) }
            }
        })
    }
}

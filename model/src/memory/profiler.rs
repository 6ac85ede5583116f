//! Shares simulations between the designs of a sweep.

use super::{Geometry, MemorySystem, Mmu, Profile, Simulator};
use crate::memo::Memo;
use crate::{Result, Setting};
use std::hash::Hash;
use std::sync::Arc;

/// The TLB and cache of a design outside its sweep, which needs a pass of its own.
type Outsider = Option<(Geometry, Geometry)>;

/// Simulates each stream once for all the TLBs and caches of a sweep, and remembers the result.
pub struct Profiler<K> {
    system: MemorySystem,
    tlbs: Vec<Geometry>,
    caches: Vec<Geometry>,
    profiles: Memo<(K, Outsider), Result<Arc<Profile>>>,
}

impl<K: Hash + Eq> Profiler<K> {
    pub fn new(setting: &Setting, system: &MemorySystem) -> Self {
        let geometries = |bytes: &str, ways: &str| {
            let of_size = |&bytes: &f64| {
                setting.swept(ways).iter().map(move |&ways| Geometry { bytes: bytes as u32, ways: ways as u32 })
            };
            setting.swept(bytes).iter().flat_map(of_size).collect()
        };
        Self {
            system: system.clone(),
            tlbs: geometries("tlb_bytes", "tlb_ways"),
            caches: geometries("cache_bytes", "cache_ways"),
            profiles: Memo::new(8192),
        }
    }

    /// The profile of the stream named `key`, which `feed` supplies if it is not known yet.
    pub fn profile(
        &self,
        key: K,
        mmu: Option<&Mmu>,
        feed: impl FnOnce(&mut Simulator) -> Result<()>,
    ) -> Result<Arc<Profile>> {
        let is_outsider = |mmu: &&Mmu| !self.tlbs.contains(&mmu.tlb) || !self.caches.contains(&mmu.cache);
        let outsider = mmu.filter(is_outsider).map(|mmu| (mmu.tlb, mmu.cache));
        self.profiles.try_get((key, outsider), || {
            let mut simulator = match outsider {
                Some((tlb, cache)) => self.system.simulator(&[tlb], &[cache]),
                None => self.system.simulator(&self.tlbs, &self.caches),
            };
            feed(&mut simulator)?;
            Ok(Arc::new(simulator.finish()))
        })
    }
}

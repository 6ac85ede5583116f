//! Prices a simulated profile in cycles, and an MMU in area and clock.

use super::{Geometry, Lsu, Mmu, Profile, WORD_BYTES};
use crate::{Device, Invalid, Result};

/// The device's figures for sharing memory with the host.
#[derive(Debug, Clone)]
pub struct MemorySystem {
    pub line_bytes: u64,
    pub burst_bytes: u64,
    pub ddr_bytes_per_s: f64,
    pub copy_bytes_per_s: f64,
    pub shared_access_s: f64,
    pub page_fault_s: f64,
    latency_cycles: f64,
    lock_cycles: f64,
    bridge: Area,
    units: [Area; 3],
    cache_way_alms: f64,
    lock_server_alms: f64,
    slowdown_per_alm: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Area {
    pub alms: f64,
    pub m10ks: f64,
}

/// What an address stream costs one MMU. Streams that follow each other add up.
#[derive(Debug, Clone, Copy, Default)]
pub struct Traffic {
    pub cycles: f64,
    /// Cycles in which the port carries data. Several MMUs share it.
    pub port_cycles: f64,
    /// The time of the two translation stages and of the data stage, were they not to overlap.
    pub translation_cycles: f64,
    pub data_cycles: f64,
    /// Over both levels, at one translation a word.
    pub tlb_lookups: f64,
    pub tlb_misses: f64,
    pub cache_lookups: f64,
    pub cache_misses: f64,
}

impl Traffic {
    pub fn add(&mut self, other: &Traffic, times: f64) {
        self.cycles += times * other.cycles;
        self.port_cycles += times * other.port_cycles;
        self.translation_cycles += times * other.translation_cycles;
        self.data_cycles += times * other.data_cycles;
        self.tlb_lookups += times * other.tlb_lookups;
        self.tlb_misses += times * other.tlb_misses;
        self.cache_lookups += times * other.cache_lookups;
        self.cache_misses += times * other.cache_misses;
    }

    pub fn tlb_hit_rate(&self) -> f64 {
        1.0 - self.tlb_misses / self.tlb_lookups
    }

    pub fn cache_hit_rate(&self) -> f64 {
        1.0 - self.cache_misses / self.cache_lookups
    }
}

/// The data bits of an M10K block at a width of 32.
const M10K_BYTES: f64 = 1024.0;
const TAG_BYTES: f64 = 3.0;

impl MemorySystem {
    pub fn new(device: &Device) -> Result<Self> {
        let area = |part: &str| -> Result<Area> {
            Ok(Area {
                alms: device.get(&format!("mmu.{part}_alms"))?,
                m10ks: device.get(&format!("mmu.{part}_m10ks"))?,
            })
        };
        let line_bytes = device.get("port.width_bytes")? as u64;
        if !line_bytes.is_power_of_two() || !(WORD_BYTES..=4096).contains(&line_bytes) {
            return Err(Invalid::new("device", "`port.width_bytes` must be a power of two from 4 to 4096"));
        }
        Ok(Self {
            line_bytes,
            burst_bytes: device.positive("port.burst_bytes")? as u64,
            ddr_bytes_per_s: device.positive("ddr.mb_per_s")? * 1e6,
            copy_bytes_per_s: device.positive("host.bulk_copy_mb_per_s")? * 1e6,
            shared_access_s: device.get("host.shared_access_ns")? * 1e-9,
            page_fault_s: device.get("host.page_fault_us")? * 1e-6,
            latency_cycles: device.get("port.latency_cycles")?,
            lock_cycles: device.get("port.lock_cycles")?,
            bridge: area("bridge")?,
            units: [area("basic")?, area("static_burst")?, area("dynamic_burst")?],
            cache_way_alms: device.get("mmu.cache_way_alms")?,
            lock_server_alms: device.get("mmu.lock_server_alms")?,
            slowdown_per_alm: device.get("mmu.slowdown_per_1000_alms")? / 1000.0,
        })
    }

    pub fn traffic(&self, profile: &Profile, mmu: &Mmu) -> Traffic {
        let misses = profile.misses(mmu);
        // One shared unit alternates between tables and data, so it never sees consecutive addresses.
        let lsu = if mmu.lsu == Lsu::DynamicBurst && !mmu.pipelined { Lsu::Basic } else { mmu.lsu };
        let [first, second, data] = misses.map(|misses| match lsu {
            Lsu::Basic => misses.words as f64,
            Lsu::StaticBurst => misses.static_bursts as f64,
            Lsu::DynamicBurst => misses.dynamic_bursts as f64,
        });
        // A static burst is known to be contiguous, so it is translated once.
        let translations = if lsu == Lsu::StaticBurst { profile.static_bursts } else { profile.words } as f64;
        let atomics = profile.atomics as f64;
        let stages = [
            translations + first * self.latency_cycles,
            translations + second * self.latency_cycles,
            profile.words as f64 + data * self.latency_cycles + atomics * (self.latency_cycles + self.lock_cycles),
        ];
        let data_beats = if lsu == Lsu::Basic { misses[2].words } else { misses[2].lines } + profile.written_lines;
        let port_cycles = first + second + data_beats as f64 + atomics;
        let busy = if mmu.pipelined { stages.into_iter().fold(0.0, f64::max) } else { stages.iter().sum() };
        Traffic {
            cycles: busy.max(port_cycles),
            port_cycles,
            translation_cycles: stages[0] + stages[1],
            data_cycles: stages[2],
            tlb_lookups: 2.0 * profile.words as f64,
            tlb_misses: (misses[0].words + misses[1].words) as f64,
            cache_lookups: profile.cached_words as f64,
            cache_misses: misses[2].words as f64,
        }
    }

    /// What `count` such MMUs add to a kernel, with the bridge that they share.
    pub fn area(&self, mmu: &Mmu, count: f64, has_atomics: bool) -> Area {
        let cache = |geometry: Geometry| {
            let (sets, ways) = geometry.shape(self.line_bytes);
            let blocks = |bytes_a_set: f64| (sets as f64 * bytes_a_set / M10K_BYTES).ceil();
            let ways = ways as f64;
            Area {
                alms: ways * self.cache_way_alms,
                m10ks: ways * (blocks(self.line_bytes as f64) + blocks(TAG_BYTES)),
            }
        };
        let (unit, tlb, data) = (self.units[mmu.lsu as usize], cache(mmu.tlb), cache(mmu.cache));
        let units = if mmu.pipelined { 3.0 } else { 1.0 };
        let lock_server = if has_atomics { self.lock_server_alms } else { 0.0 };
        Area {
            alms: (self.bridge.alms + lock_server + count * (units * unit.alms + 2.0 * tlb.alms + data.alms)).round(),
            m10ks: (self.bridge.m10ks + count * (units * unit.m10ks + 2.0 * tlb.m10ks + data.m10ks)).ceil(),
        }
    }

    /// The clock of a kernel that reaches `base_mhz` without these MMUs.
    pub fn clock_mhz(&self, base_mhz: f64, mmu: &Mmu) -> f64 {
        base_mhz * libm::exp(-self.slowdown_per_alm * self.area(mmu, 1.0, false).alms).max(0.01)
    }
}

//! The addresses that the blocked kernel reads and writes, run through its three MMUs.

use super::counts::Product;
use crate::memory::{Access, MemorySystem, Mmu, Operation, Profiler, Simulator, Traffic};
use crate::{Result, Setting};

/// The kernel has two loads and a store, and each gets an MMU.
pub const MMUS: usize = 3;
/// A longer stream is simulated up to this many tile rows and scaled: it only repeats its pattern from there.
const SAMPLE_ACCESSES: usize = 8_192;

/// Which matrix, the block size, and the product's size in tiles.
type Stream = (usize, u64, [u64; 3]);

pub struct Streams {
    pub system: MemorySystem,
    profiler: Profiler<Stream>,
}

/// One access for each row of each tile, in the order of the work-groups.
fn accesses((matrix, block, [rows, inner, columns]): Stream) -> impl Iterator<Item = Access> {
    let steps = if matrix == 2 { 1 } else { inner };
    let tiles = (0..rows).flat_map(move |i| (0..columns).flat_map(move |j| (0..steps).map(move |k| (i, j, k))));
    tiles.flat_map(move |(i, j, k)| {
        let (down, across, width) = [(i, k, inner), (k, j, columns), (i, j, columns)][matrix];
        let operation = if matrix == 2 { Operation::Write } else { Operation::Read };
        let address = move |row: u64| 4 * block * ((down * block + row) * width + across);
        (0..block).map(move |row| Access { address: address(row), bytes: 4 * block as u32, operation })
    })
}

impl Streams {
    pub fn new(setting: &Setting) -> Result<Self> {
        let system = MemorySystem::new(setting.device)?;
        Ok(Self { profiler: Profiler::new(setting, &system), system })
    }

    /// The traffic of one padded product. The MMUs work side by side and share the port.
    pub fn traffic(&self, product: &Product, block: f64, units: f64, mmu: &Mmu) -> Result<Traffic> {
        let tiles = [product.rows, product.inner, product.columns].map(|size| (size / block) as u64);
        let (mut whole, mut slowest) = (Traffic::default(), 0.0f64);
        for matrix in 0..MMUS {
            let stream = (matrix, block as u64, [tiles[0].min(SAMPLE_ACCESSES as u64), tiles[1], tiles[2]]);
            let feed = |simulator: &mut Simulator| {
                accesses(stream)
                    .take(SAMPLE_ACCESSES.min((1 << 18) / block as usize))
                    .for_each(|a| simulator.access(a));
                Ok(())
            };
            let profile = self.profiler.profile(stream, Some(mmu), feed)?;
            let words = if matrix == 2 { product.result_words() } else { product.multiply_adds() / block };
            let (sample, scale) = (self.system.traffic(&profile, mmu), words / profile.words as f64);
            whole.add(&sample, scale);
            slowest = slowest.max(sample.cycles * scale / units);
        }
        Ok(Traffic { cycles: slowest.max(whole.port_cycles), ..whole })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Geometry, Lsu};

    #[test]
    fn a_sample_gives_nearly_the_misses_of_the_whole_stream() {
        let device = crate::Device::named("de1-soc").unwrap();
        let streams = Streams::new(&Setting::on(device)).unwrap();
        let geometry = Geometry { bytes: 2048, ways: 1 };
        let mmu = Mmu { pipelined: true, lsu: Lsu::DynamicBurst, tlb: geometry, cache: geometry };
        for [rows, inner, columns] in [[4096.0, 68.0, 64.0], [68.0, 4096.0, 64.0]] {
            let sampled = streams.traffic(&Product { rows, inner, columns }, 4.0, 1.0, &mmu).unwrap();
            let mut whole = Traffic::default();
            for matrix in 0..MMUS {
                let mut simulator = streams.system.simulator(&[geometry], &[geometry]);
                accesses((matrix, 4, [rows, inner, columns].map(|size| size as u64 / 4)))
                    .for_each(|a| simulator.access(a));
                whole.add(&streams.system.traffic(&simulator.finish(), &mmu), 1.0);
            }
            assert_eq!(sampled.cache_lookups.round(), whole.cache_lookups);
            assert!((sampled.cache_misses / whole.cache_misses - 1.0).abs() < 0.03);
            assert!((sampled.tlb_hit_rate() - whole.tlb_hit_rate()).abs() < 0.002);
        }
    }
}

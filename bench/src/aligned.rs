//! A host buffer that Intel's runtime can move by DMA.

/// With any other alignment, that runtime warns and copies word by word.
const ALIGNMENT: usize = 64;

#[derive(Debug, Default)]
pub struct Aligned {
    storage: Vec<f32>,
    range: std::ops::Range<usize>,
}

impl Aligned {
    /// Makes it `floats` zeros long.
    pub fn reset(&mut self, floats: usize) {
        self.storage.clear();
        self.storage.resize(floats + ALIGNMENT / size_of::<f32>(), 0.0);
        let start = self.storage.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<f32>();
        self.range = start..start + floats;
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.range.clone()]
    }
}

impl std::ops::DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.range.clone()]
    }
}

#[test]
fn it_is_aligned_and_zero_at_every_size() {
    let mut buffer = Aligned::default();
    for floats in [1, 7, 100_000, 16, 3_000_001] {
        buffer.reset(floats);
        assert_eq!((buffer.as_ptr().addr() % 64, buffer.len(), buffer.iter().sum::<f32>()), (0, floats, 0.0));
        buffer.fill(1.0);
    }
}

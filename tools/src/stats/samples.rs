//! Collects measurements for their median and maximum.

/// Measurements in milliseconds or in millionths of a dollar.
#[derive(Debug, Default)]
pub struct Samples {
    known: Vec<u64>,
    /// The number of measurements that are missing.
    pub unknown: u64,
}

impl Samples {
    pub(super) fn add(&mut self, sample: Option<u64>) {
        self.known.extend(sample);
        self.unknown += u64::from(sample.is_none());
    }

    /// Returns the middle measurement, or the mean of the two in the middle.
    pub fn median(&self) -> Option<u64> {
        let mut samples = self.known.clone();
        let (middle, is_even) = (samples.len() / 2, samples.len().is_multiple_of(2));
        let (lower, &mut upper, _) = (!samples.is_empty()).then(|| samples.select_nth_unstable(middle))?;
        Some(lower.iter().max().filter(|_| is_even).map_or(upper, |lower| lower.midpoint(upper)))
    }

    pub fn max(&self) -> Option<u64> {
        self.known.iter().max().copied()
    }

    pub fn known(&self) -> usize {
        self.known.len()
    }
}

#[test]
fn the_median_is_the_middle_of_the_known_samples() {
    let median = |known: &[u64]| Samples { known: known.into(), unknown: 5 }.median();
    assert_eq!([median(&[]), median(&[7]), median(&[9, 1, 4])], [None, Some(7), Some(4)]);
    assert_eq!([median(&[100, 2, 1, 6]), median(&[u64::MAX; 2])], [Some(4), Some(u64::MAX)]);
}

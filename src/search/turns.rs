//! Shares an island's work between its two methods, by what each has gained of late.

/// The share of the work that a method gets however little it gains.
const LEAST_SHARE: f64 = 0.1;
/// What is left of a method's record after each of its generations.
const MEMORY: f64 = 0.98;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Walk,
    Guided,
}

#[derive(Default, Clone, Copy)]
struct MethodRecord {
    gain: f64,
    work: f64,
}

#[derive(Default)]
pub struct Turns {
    records: [MethodRecord; 2],
    /// The work that the walk has had beyond its share.
    lead_of_walk: f64,
}

impl Turns {
    pub fn next(&self) -> Method {
        if self.lead_of_walk < 0.0 {
            Method::Walk
        } else {
            Method::Guided
        }
    }

    /// Takes in that a generation of a method has covered `gain` more goals.
    pub fn record(&mut self, method: Method, work: f64, gain: usize) {
        let record = &mut self.records[method as usize];
        record.gain = MEMORY * record.gain + gain as f64;
        record.work = MEMORY * record.work + work;

        let of_walk = if method == Method::Walk { work } else { 0.0 };
        self.lead_of_walk += of_walk - self.share_of_walk() * work;
    }

    /// While neither gains, the guided search gets more, as it can solve what the walk cannot.
    fn share_of_walk(&self) -> f64 {
        let work = self.records.iter().map(|record| record.work).sum::<f64>();
        let rate = |record: MethodRecord, hope: f64| {
            record.gain / record.work.max(f64::MIN_POSITIVE) + hope / work
        };

        let (walk, guided) = (rate(self.records[0], 0.1), rate(self.records[1], 0.3));
        let share = walk / (walk + guided);
        if share.is_nan() {
            0.5
        } else {
            share.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of a thousand generations that the walk gets, if each method always gains so much.
    fn share_of_walk(gains: [usize; 2]) -> f64 {
        let mut turns = Turns::default();
        let mut walks = 0.0;

        for _ in 0..1000 {
            let method = turns.next();
            turns.record(method, 1.0, gains[method as usize]);
            walks += f64::from(u8::from(method == Method::Walk));
        }
        walks / 1000.0
    }

    #[test]
    fn work_goes_to_the_method_that_gains() {
        for (gains, expected) in [([1, 0], 0.9), ([0, 1], 0.1), ([1, 1], 0.5), ([0, 0], 0.25)] {
            let share = share_of_walk(gains);
            assert!((share - expected).abs() < 0.02, "{gains:?}: {share}");
        }
    }
}

//! Works out, from a server that is ready, how its runner restores the program's memory between
//! tests (see `harness/runner.c`).
//!
//! Every page that a test can write to gets a step, so nothing rests on which pages tests are
//! expected to touch. That expectation only chooses the cheaper of two steps.

use std::io;
use std::ops::Range;

use model::protocol::*;
use sandbox::{Mapping, Memory};

const PAGE: u64 = PAGE_BYTES as u64;

/// The most memory that is copied or cleared for each test. Beyond that a fork is cheaper.
pub const MOST_RESTORED_BYTES: usize = 1 << 20;
/// Tests are likely to use the pages this near to touched ones, as where the stack or the heap
/// grows. Those are cleared, which is cheaper than dropping them and faulting them in again.
const NEAR_PAGES: usize = 4;
/// Fewer pages than this are cleared faster than a system call drops them.
const FEWEST_DROPPED_PAGES: usize = 12;

/// The state of the program's memory before its first code.
#[derive(Default)]
pub struct Snapshot {
    pub steps: Vec<RestoreStep>,
    /// What the steps that copy take, one after the other.
    pub bytes: Vec<u8>,
    /// The size of all mappings.
    pub address_bytes: u64,
}

impl Snapshot {
    /// Reads a server's memory. It must wait for its first batch meanwhile.
    pub fn take(memory: Memory) -> io::Result<Snapshot> {
        let mut mappings = memory.mappings()?;
        let page_table = memory.page_table()?;
        let address_bytes: u64 = mappings.iter().map(Mapping::bytes).sum();

        // A runner inherits no shared memory that it can write, but for the state file, which it
        // resets itself, as it does the harness's stack.
        let harness = u64::from(SETUP_ADDRESS)..u64::from(STATE_ADDRESS);
        mappings.retain(|mapping| !(mapping.is_shared && mapping.is_writable));

        let mut snapshot = Snapshot {
            address_bytes,
            ..Snapshot::default()
        };
        let mut previous_end = 0;
        for mapping in &mappings {
            snapshot.add_gap(previous_end..mapping.addresses.start, mapping);
            previous_end = mapping.addresses.end;

            if mapping.is_writable && !harness.contains(&mapping.addresses.start) {
                snapshot.add_mapping(memory, mapping, &page_table.touched(&mapping.addresses)?)?;
            }
            if mapping.is_stack {
                return snapshot.checked(&mappings, previous_end);
            }
        }
        Err(io::Error::other("the program has no stack"))
    }

    /// Makes sure that the runner can hold the plan, and that it leaves nothing out above the stack.
    fn checked(self, mappings: &[Mapping], stack_end: u64) -> io::Result<Snapshot> {
        let is_left_out =
            |mapping: &Mapping| mapping.is_writable && mapping.addresses.start >= stack_end;

        if self.steps.len() > MAX_RESTORE_STEPS || mappings.iter().any(is_left_out) {
            return Err(io::Error::other("the program's memory is too scattered"));
        }
        Ok(self)
    }

    /// Plans for the free addresses below a mapping.
    fn add_gap(&mut self, gap: Range<u64>, above: &Mapping) {
        // The kernel maps new memory among the libraries or just below them, and those lie above the
        // harness's own mappings. A test whose memory lands anywhere else is forked.
        let lowest = u64::from(MAP_WINDOW_LP64 + MAP_WINDOW_BYTES);

        if above.is_stack {
            self.add_step(RESTORE_DISCARD, gap);
        } else if gap.end > lowest {
            self.add_step(RESTORE_UNMAP, gap.start.max(lowest)..gap.end);
        }
    }

    fn add_mapping(
        &mut self,
        memory: Memory,
        mapping: &Mapping,
        touched: &[bool],
    ) -> io::Result<()> {
        let address = |page: usize| mapping.addresses.start + page as u64 * PAGE;
        let mut next_page = 0;

        for run in rewritten_runs(touched) {
            self.add_step(RESTORE_DISCARD, address(next_page)..address(run.start));
            next_page = run.end;

            if self.restored_bytes() + run.len() * PAGE_BYTES > MOST_RESTORED_BYTES {
                return Err(io::Error::other("the program starts with too much memory"));
            }
            for page in run {
                // Reading an untouched page would add it to the tables that each fork copies.
                let mut contents = [0; PAGE_BYTES];
                if touched[page] || mapping.has_file {
                    memory.read(address(page), &mut contents)?;
                }
                self.add_page(address(page), &contents);
            }
        }

        self.add_step(RESTORE_DISCARD, address(next_page)..mapping.addresses.end);
        Ok(())
    }

    fn add_page(&mut self, address: u64, contents: &[u8; PAGE_BYTES]) {
        if *contents == [0; PAGE_BYTES] {
            self.add_step(RESTORE_ZERO, address..address + PAGE);
        } else {
            self.add_step(RESTORE_COPY, address..address + PAGE);
            self.bytes.extend(contents);
        }
    }

    /// Adds a step, or makes the last one longer if it does the same just below.
    fn add_step(&mut self, action: u32, addresses: Range<u64>) {
        let (action, bytes) = (u64::from(action), addresses.end - addresses.start);

        match self.steps.last_mut() {
            _ if bytes == 0 => {}
            Some(last) if last.action == action && last.address + last.bytes == addresses.start => {
                last.bytes += bytes;
            }
            _ => self.steps.push(RestoreStep {
                address: addresses.start,
                bytes,
                action,
            }),
        }
    }

    fn restored_bytes(&self) -> usize {
        let rewrites = [RESTORE_COPY, RESTORE_ZERO].map(u64::from);
        let steps = self.steps.iter();
        let rewriting = steps.filter(|step| rewrites.contains(&step.action));

        rewriting.map(|step| step.bytes as usize).sum()
    }
}

/// The runs of a mapping's pages that are copied or cleared. The pages between them have never been
/// touched, so dropping them gives back their first contents, be that zeros or a file's.
fn rewritten_runs(touched: &[bool]) -> Vec<Range<usize>> {
    let pages = touched.len();
    let mut runs: Vec<Range<usize>> = Vec::new();

    // Variables and the heap grow from the start of their mapping, so that counts as touched. Only a
    // stack does not, and it is touched at its end.
    let grows_down = touched.last() == Some(&true) && touched.first() == Some(&false);
    let is_used = |&page: &usize| touched[page] || page == 0 && !grows_down;

    for page in (0..pages).filter(is_used) {
        let start = page.saturating_sub(NEAR_PAGES);
        let end = pages.min(page + NEAR_PAGES + 1);
        match runs.last_mut() {
            Some(last) if start < last.end + FEWEST_DROPPED_PAGES => last.end = end,
            _ => runs.push(start..end),
        }
    }

    if let Some(first) = runs
        .first_mut()
        .filter(|run| run.start < FEWEST_DROPPED_PAGES)
    {
        first.start = 0;
    }
    if let Some(last) = runs
        .last_mut()
        .filter(|run| pages - run.end < FEWEST_DROPPED_PAGES)
    {
        last.end = pages;
    }
    runs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn touched_at(pages: usize, touched: &[usize]) -> Vec<bool> {
        (0..pages).map(|page| touched.contains(&page)).collect()
    }

    #[test]
    fn a_large_array_is_dropped_and_the_ends_of_stack_and_heap_are_cleared() {
        assert_eq!(rewritten_runs(&touched_at(1000, &[500])), [0..5, 496..505]);
        assert_eq!(rewritten_runs(&touched_at(33, &[31, 32])), vec![27..33]);
        assert_eq!(rewritten_runs(&touched_at(10, &[])), vec![0..10]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_touched_page_is_dropped(touched in prop::collection::vec(prop::bool::weighted(0.03), 1..200)) {
            let runs = rewritten_runs(&touched);

            prop_assert!(runs.windows(2).all(|pair| pair[0].end < pair[1].start));
            prop_assert!(runs.iter().all(|run| run.end <= touched.len()));
            for page in (0..touched.len()).filter(|&page| touched[page]) {
                prop_assert!(runs.iter().any(|run| run.contains(&page)));
            }
        }
    }
}

//! The compact report: a zip that stores each distinct set of goals once, as bits.
//!
//! Everything but the rows' goals is the report's ordinary JSON, so a new key of the report needs no
//! code here. `docs/internals.md` defines the format.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::json::{check_schema, write_line};
use super::{Report, SCHEMA};
use crate::coverage::{GoalSet, Matrix, Projection, SetTable};
use crate::error::{Error, Result};

pub const FILE_NAME: &str = "report-compact.zip";
/// The first bytes of a zip, with which no JSON starts.
pub const MAGIC: &[u8] = b"PK";

const FORMAT: &str = "suitecov-compact-report";
const VERSION: u32 = 1;

const HEADER: &str = "format.json";
const OUTLINE: &str = "outline.json";
const ROWS: &str = "rows.json";
const SETS: &str = "sets.bin";

/// The most bytes that a member, or all sets of goals together, may take when unpacked. It keeps a
/// small file from asking for all memory.
const LIMIT: u64 = 2 << 30;
/// The bytes of memory that a set takes beside its bits.
const SET_OVERHEAD: u64 = 64;
/// The fastest level of Deflate that fits its codes to the data, which is what shrinks dense rows.
const COMPRESSION_LEVEL: i64 = 2;

/// The member that says what the file is.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    /// The version of the outline, which is that of `report.json`.
    schema: u32,
}

/// For each matrix, the number of each row's set.
type SetNumbers = Vec<Vec<usize>>;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let header = Header {
        format: FORMAT.to_owned(),
        version: VERSION,
        schema: report.schema,
    };
    let (sets, numbers) = number_sets(report);

    let mut outline = report.clone();
    for row in matrices_mut(&mut outline).flat_map(|matrix| &mut matrix.rows) {
        row.goals = GoalSet::default();
    }

    let mut zip = ZipWriter::new_stream(out);
    write_member(&mut zip, HEADER, |out| write_line(&header, out))?;
    write_member(&mut zip, OUTLINE, |out| write_line(&outline, out))?;
    write_member(&mut zip, ROWS, |out| write_line(&numbers, out))?;
    write_member(&mut zip, SETS, |out| write_sets(&sets, out))?;
    zip.finish()?;
    Ok(())
}

/// Returns the distinct sets to store, and which of them each row has. The rows of later matrices
/// are stored as their differences from the first, as backends mostly agree.
fn number_sets(report: &Report) -> (Vec<GoalSet>, SetNumbers) {
    let mut matrices = report.measured().map(|(_, matrix)| matrix);
    let Some(first) = matrices.next() else {
        return Default::default();
    };

    let mut table = SetTable::default();
    let own_rows = first.rows.iter().map(|row| table.number(&row.goals));
    let mut numbers = vec![own_rows.collect()];

    for matrix in matrices {
        let projection = Projection::new(first, matrix);
        let differences = matrix.rows.iter().map(|row| {
            let expected = projection.goals_of(row.test.index);
            table.number(&row.goals.symmetric_difference(&expected))
        });
        numbers.push(differences.collect());
    }
    (table.into_sets(), numbers)
}

fn matrices_mut(report: &mut Report) -> impl Iterator<Item = &mut Matrix> {
    let backends = report.backends.iter_mut();
    backends.filter_map(|backend| backend.matrix.as_mut().map(Arc::make_mut))
}

fn write_member(
    zip: &mut ZipWriter<impl Write + Seek>,
    name: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let options = SimpleFileOptions::default().compression_level(Some(COMPRESSION_LEVEL));
    zip.start_file(name, options)?;

    let mut buffered = BufWriter::with_capacity(1 << 16, zip);
    fill(&mut buffered)?;
    buffered.flush()
}

fn write_sets(sets: &[GoalSet], out: &mut dyn Write) -> io::Result<()> {
    for set in sets {
        let bytes = set.to_bytes();
        out.write_all(&(bytes.len() as u32).to_le_bytes())?;
        out.write_all(&bytes)?;
    }
    Ok(())
}

/// Reads a compact report. `path` names it in errors.
pub fn read(file: impl Read + Seek, path: &Path) -> Result<Report> {
    CompactReader::open(file, path, LIMIT)?.report()
}

/// An open compact report.
struct CompactReader<'a, R> {
    zip: ZipArchive<R>,
    path: &'a Path,
    limit: u64,
    /// The bytes of memory that the sets take so far.
    set_bytes: u64,
}

impl<'a, R: Read + Seek> CompactReader<'a, R> {
    fn open(file: R, path: &'a Path, limit: u64) -> Result<Self> {
        let zip = ZipArchive::new(file).map_err(|cause| match cause {
            ZipError::Io(cause) if cause.kind() == io::ErrorKind::NotSeekable => {
                Error::input(path, "is a pipe, and a compact report must be a file")
            }
            cause => damaged(path, cause),
        })?;

        Ok(CompactReader {
            zip,
            path,
            limit,
            set_bytes: 0,
        })
    }

    fn report(mut self) -> Result<Report> {
        self.check_header()?;
        let mut report: Report = self.json(OUTLINE)?;
        let numbers: SetNumbers = self.json(ROWS)?;

        let row_counts = report.measured().map(|(_, matrix)| matrix.rows.len());
        if !row_counts.eq(numbers.iter().map(Vec::len)) {
            let cause = format!("{ROWS} has other rows than {OUTLINE}");
            return Err(damaged(self.path, cause));
        }

        let sets = self.sets()?;
        let rows = matrices_mut(&mut report).flat_map(|matrix| &mut matrix.rows);
        for (row, &number) in rows.zip(numbers.iter().flatten()) {
            let missing = || damaged(self.path, format!("there is no set {number}"));
            row.goals = sets.get(number).ok_or_else(missing)?.clone();
        }

        self.resolve_differences(&mut report, sets.into_iter().collect())?;
        Ok(report)
    }

    fn check_header(&mut self) -> Result<()> {
        let foreign = Error::input(self.path, "not a suitecov report: a zip of other files");
        if self.zip.index_for_name(HEADER).is_none() {
            return Err(foreign);
        }

        let header: Header = self.json(HEADER)?;
        if header.format != FORMAT {
            return Err(foreign);
        }
        check_schema(self.path, header.version, VERSION)?;
        check_schema(self.path, header.schema, SCHEMA)
    }

    /// Opens a member. The reader stops at the declared size, and checks the checksum.
    fn member(&mut self, name: &str) -> Result<impl BufRead> {
        let (path, limit) = (self.path, self.limit);
        let member = self.zip.by_name(name);
        let member = member.map_err(|cause| damaged(path, format!("{name}: {cause}")))?;

        let size = member.size();
        if size > limit {
            return Err(too_large(path, name, limit));
        }
        // The checksum is checked only by a read that finds the end, which needs room for a byte.
        Ok(BufReader::with_capacity(1 << 16, member.take(size + 1)))
    }

    fn json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let path = self.path;
        serde_json::from_reader(self.member(name)?)
            .map_err(|cause| damaged(path, format!("{name}: {cause}")))
    }

    fn sets(&mut self) -> Result<Vec<GoalSet>> {
        let (path, limit) = (self.path, self.limit);
        let mut member = self.member(SETS)?;
        let unreadable = |cause| damaged(path, format!("{SETS}: {cause}"));

        let (mut sets, mut set_bytes) = (Vec::new(), 0);
        while let Some(set) = read_set(&mut member).map_err(unreadable)? {
            set_bytes += memory_of(&set);
            if set_bytes > limit {
                return Err(too_large(path, SETS, limit));
            }
            sets.push(set);
        }

        drop(member);
        self.set_bytes = set_bytes;
        Ok(sets)
    }

    /// Turns the rows of the later matrices from differences into goals. A set that is among the
    /// `known` ones shares its memory.
    fn resolve_differences(
        &mut self,
        report: &mut Report,
        mut known: HashSet<GoalSet>,
    ) -> Result<()> {
        let mut matrices = matrices_mut(report);
        let Some(first) = matrices.next() else {
            return Ok(());
        };

        for matrix in matrices {
            let projection = Projection::new(first, matrix);
            for row in &mut matrix.rows {
                let expected = projection.goals_of(row.test.index);
                row.goals = expected.symmetric_difference(&row.goals);

                if let Some(shared) = known.get(&row.goals) {
                    row.goals = shared.clone();
                    continue;
                }
                self.set_bytes += memory_of(&row.goals);
                if self.set_bytes > self.limit {
                    return Err(too_large(self.path, "the matrix", self.limit));
                }
                known.insert(row.goals.clone());
            }
        }
        Ok(())
    }
}

/// Reads the next set, or returns `None` at the end.
fn read_set(from: &mut impl BufRead) -> io::Result<Option<GoalSet>> {
    if from.fill_buf()?.is_empty() {
        return Ok(None);
    }

    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > GoalSet::MAX_INDEX / 8 + 1 {
        return Err(io::Error::other(format!("a set has {length} bytes")));
    }

    let mut bytes = vec![0; length];
    from.read_exact(&mut bytes)?;
    Ok(Some(GoalSet::from_bytes(&bytes)))
}

fn memory_of(set: &GoalSet) -> u64 {
    set.end().div_ceil(8) as u64 + SET_OVERHEAD
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::input(path, format!("is damaged: {cause}"))
}

fn too_large(path: &Path, part: &str, limit: u64) -> Error {
    let limit = limit >> 20;
    let cause = format!("is too large: {part} unpacks to more than the limit of {limit} MiB");
    Error::input(path, cause)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::coverage::Row;
    use crate::report::json;

    /// A matrix in outline: the numbers in its goals' ids, and the goals that each test reaches.
    type Sketch = (Vec<usize>, Vec<(usize, Vec<bool>)>);

    /// Returns the stored sample with these matrices in place of its own.
    fn report_of(sketches: &[Sketch]) -> Report {
        let sample = include_str!("../../../tests/data/stored/report-1.json");
        let mut report: Report = serde_json::from_str(sample).unwrap();
        let model = report.matrix().unwrap().clone();

        let column = |id: &usize| {
            let mut column = model.goals[3].clone();
            column.goal.id = format!("{id}:1:then");
            column
        };
        let row = |(index, reached): &(usize, Vec<bool>), goals: usize| {
            let mut test = model.rows[0].test.clone();
            (test.index, test.cpu_seconds) = (*index, *index as f64 / 7.0 * 100.0);
            let goals = (0..goals).filter(|&goal| reached.get(goal) == Some(&true));
            let goals = goals.collect();
            Row { test, goals }
        };

        for (nth, backend) in report.backends.iter_mut().enumerate() {
            backend.matrix = sketches.get(nth).map(|(ids, tests)| {
                let goals = ids.iter().map(column).collect();
                let rows = tests.iter().map(|test| row(test, ids.len())).collect();
                Arc::new(Matrix {
                    goals,
                    rows,
                    ..Matrix::default()
                })
            });
        }
        report
    }

    fn written(report: &Report, writer: fn(&Report, &mut dyn Write) -> io::Result<()>) -> Vec<u8> {
        let mut bytes = Vec::new();
        writer(report, &mut bytes).unwrap();
        bytes
    }

    fn read_within(bytes: &[u8], limit: u64) -> Result<Report> {
        CompactReader::open(Cursor::new(bytes), Path::new("r.zip"), limit)?.report()
    }

    fn sketch() -> impl Strategy<Value = Sketch> {
        let in_order = (0..200usize).prop_map(|goals| (0..goals).collect());
        let ids = prop_oneof![in_order, prop::collection::vec(0..200usize, 0..200)];
        let reached = prop_oneof![
            prop::collection::vec(any::<bool>(), 0..200),
            (0..200usize).prop_map(|goals| vec![true; goals]),
            Just(vec![true, false, true]),
        ];
        (ids, prop::collection::vec((0..8usize, reached), 0..8))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_report_comes_back_the_same(sketches in prop::collection::vec(sketch(), 0..=4)) {
            let report = report_of(&sketches);
            let again = read_within(&written(&report, write), LIMIT).unwrap();

            prop_assert_eq!(written(&again, json::write), written(&report, json::write));
            for ((_, one), (_, other)) in report.measured().zip(again.measured()) {
                let mut pairs = one.rows.iter().zip(&other.rows);
                prop_assert!(pairs.all(|(one, other)| one.goals == other.goals));
            }
        }
    }

    /// Returns tests that each take one arm of every decision, by chance.
    fn dense_tests(tests: usize, decisions: usize) -> Vec<(usize, Vec<bool>)> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut test = || {
            let arms = (0..decisions).map(|_| random.bool());
            arms.flat_map(|then| [then, !then]).collect()
        };
        (0..tests).map(|index| (index, test())).collect()
    }

    #[test]
    fn equal_rows_and_a_backend_with_one_more_goal_add_one_set() {
        let mut tests = dense_tests(50, 100);
        tests.extend(
            (50..100)
                .map(|index| (index, tests[index - 50].1.clone()))
                .collect::<Vec<_>>(),
        );
        let shift =
            |(index, reached): &(usize, Vec<bool>)| (*index, [&[true], &reached[..]].concat());
        let shifted = ((0..=200).collect(), tests.iter().map(shift).collect());

        let report = report_of(&[((1..=200).collect(), tests), shifted]);
        assert_eq!(number_sets(&report).0.len(), 50 + 1);
    }

    #[test]
    fn dense_rows_take_less_than_a_bit_for_a_goal() {
        let (tests, goals) = (1000, 4000);
        let sketch = ((0..goals).collect(), dense_tests(tests, goals / 2));

        let size = written(&report_of(&[sketch.clone(), sketch]), write).len();
        assert!(size < tests * goals / 8, "{size}");
    }

    #[test]
    fn no_changed_or_missing_byte_gives_another_report() {
        let report = report_of(&[((0..20).collect(), dense_tests(3, 10))]);
        let (bytes, expected) = (written(&report, write), written(&report, json::write));

        for at in 0..bytes.len() {
            assert!(read_within(&bytes[..at], LIMIT).is_err());

            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            if let Ok(again) = read_within(&changed, LIMIT) {
                assert_eq!(written(&again, json::write), expected, "byte {at}");
            }
        }
    }

    #[test]
    fn what_unpacks_beyond_the_limit_is_refused() {
        let report = report_of(&[((0..20).collect(), dense_tests(3, 10))]);
        let bytes = written(&report, write);
        let error = read_within(&bytes, 1000).unwrap_err().to_string();
        assert!(error.contains("too large: outline.json"), "{error}");

        let mut reader = CompactReader::open(Cursor::new(bytes), Path::new("r.zip"), 100).unwrap();
        let error = reader.sets().unwrap_err().to_string();
        assert!(error.contains("too large: sets.bin"), "{error}");

        let mut two = report_of(&[7, 8].map(|goals| ((0..20).collect(), dense_tests(3, goals))));
        let error = reader.resolve_differences(&mut two, HashSet::new());
        assert!(
            error
                .unwrap_err()
                .to_string()
                .contains("too large: the matrix")
        );
    }
}

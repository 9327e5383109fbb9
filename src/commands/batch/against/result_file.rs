//! Reads one of BenchExec's result files, as text or packed with bzip2.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use encoding_rs_io::DecodeReaderBytes;
use model::error::{Blame, Error, Result};
use model::support::text;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// The most XML that a file may hold. The runs of 16,000 tasks take about 20 MB.
const MOST_BYTES: u64 = 256 << 20;
const BZIP2_MAGIC: &[u8] = b"BZh";
/// The titles that the competition's definitions give to the columns of TestCov and of TestCoCa.
pub const COVERAGE_TITLES: [&str; 2] = ["branches_covered", "Coverage"];
const TOTAL_TITLES: [&str; 2] = ["branches_total", "Total"];

/// The attributes of the root element. One that is not there is empty.
#[derive(Default)]
pub struct ResultHeader {
    pub benchmark_name: String,
    /// The name of the run definition.
    pub name: String,
    /// The validator's name, or the generator's in a file that suitecov has written.
    pub tool: String,
    pub options: String,
}

/// One run of the other validator.
#[derive(Default)]
pub struct BenchExecRun {
    /// The path of the task from the result file.
    pub name: String,
    /// The name of the property's file, without its ending.
    pub property: String,
    /// The options that only this run has.
    pub options: String,
    /// A run that never ended has no status.
    pub status: Option<String>,
    pub percent: Option<f64>,
    pub total: Option<usize>,
}

/// Calls `visit` with each run of a file.
pub fn read(path: &Path, mut visit: impl FnMut(&ResultHeader, BenchExecRun)) -> Result<()> {
    let mut reader = Reader::from_reader(open(path).about(path)?);
    reader.config_mut().expand_empty_elements = true;

    let outcome = read_runs(&mut reader, path, &mut visit);
    if reader.get_ref().get_ref().limit() == 0 {
        let mebibytes = MOST_BYTES >> 20;
        let cause = format!("holds more than the limit of {mebibytes} MiB of XML");
        return Err(Error::input(path, cause));
    }
    outcome
}

fn open(path: &Path) -> io::Result<BufReader<io::Take<impl Read>>> {
    let mut file = BufReader::new(File::open(path)?);

    let bytes: Box<dyn Read> = if file.fill_buf()?.starts_with(BZIP2_MAGIC) {
        Box::new(MultiBzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let text = DecodeReaderBytes::new(bytes);
    Ok(BufReader::new(text.take(MOST_BYTES)))
}

fn read_runs(
    reader: &mut Reader<impl BufRead>,
    path: &Path,
    visit: &mut impl FnMut(&ResultHeader, BenchExecRun),
) -> Result<()> {
    let damaged =
        |cause: String| Error::input(path, format!("is damaged: {}", text::quoted(&cause)));
    let mut buffer = Vec::new();
    let header = read_header(reader, &mut buffer).about(path)?;

    let mut run = None;
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);

        match event.map_err(|cause| damaged(cause.to_string()))? {
            Event::Start(tag) => read_element(&tag, &mut run).map_err(damaged)?,
            Event::End(tag) if tag.name().as_ref() == "result" => return Ok(()),
            Event::End(tag) if tag.name().as_ref() == "run" => {
                visit(&header, run.take().unwrap_or_default());
            }
            Event::Eof => return Err(damaged("it ends before </result>".to_owned())),
            _ => {}
        }
    }
}

/// Reads up to the root element.
fn read_header(
    reader: &mut Reader<impl BufRead>,
    buffer: &mut Vec<u8>,
) -> Result<ResultHeader, String> {
    let foreign =
        |why: String| format!("is not a result file of BenchExec: {}", text::quoted(&why));

    let root = loop {
        match reader.read_event_into(buffer) {
            Ok(Event::Start(tag)) => break tag.into_owned(),
            Ok(Event::Eof) => return Err(foreign("it holds no XML element".to_owned())),
            Err(quick_xml::Error::Io(cause)) => return Err(format!("is damaged: {cause}")),
            Err(cause) => return Err(foreign(cause.to_string())),
            Ok(_) => {}
        }
    };
    if root.name().as_ref() != "result" {
        let name = root.name();
        return Err(foreign(format!(
            "its root element is <{}>, not <result>",
            name.as_ref()
        )));
    }

    let value = |name| attribute(&root, name).map_err(|cause| format!("is damaged: {cause}"));
    Ok(ResultHeader {
        benchmark_name: value("benchmarkname")?,
        name: value("name")?,
        tool: value("tool")?,
        options: value("options")?,
    })
}

/// Takes in the start of a run, or one of its columns.
fn read_element(tag: &BytesStart, run: &mut Option<BenchExecRun>) -> Result<(), String> {
    match (tag.name().as_ref(), run.as_mut()) {
        ("run", _) => {
            *run = Some(BenchExecRun {
                name: attribute(tag, "name")?,
                property: attribute(tag, "properties")?,
                options: attribute(tag, "options")?,
                ..BenchExecRun::default()
            });
            Ok(())
        }
        ("column", Some(run)) => read_column(tag, run),
        _ => Ok(()),
    }
}

fn read_column(tag: &BytesStart, run: &mut BenchExecRun) -> Result<(), String> {
    let title = attribute(tag, "title")?;
    let is_among = |titles: &[&str]| titles.iter().any(|own| own.eq_ignore_ascii_case(&title));
    if !is_among(&["status"]) && !is_among(&COVERAGE_TITLES) && !is_among(&TOTAL_TITLES) {
        return Ok(());
    }

    // Some versions of BenchExec write Python's word for a value that the tool did not give.
    let value = attribute(tag, "value")?;
    let value = value.trim();
    if matches!(value, "" | "None" | "-") {
        return Ok(());
    }

    let wrong = |what| format!("{title} of {} is `{value}`, which is no {what}", run.name);
    if is_among(&COVERAGE_TITLES) {
        let number = value.trim_end_matches('%').trim().parse().ok();
        let percent = number.filter(|number| (0.0..=100.0).contains(number));
        run.percent = Some(percent.ok_or_else(|| wrong("percentage"))?);
    } else if is_among(&TOTAL_TITLES) {
        run.total = Some(value.parse().map_err(|_| wrong("number of goals"))?);
    } else {
        run.status = Some(text::shortened(value, 60));
    }
    Ok(())
}

fn attribute(tag: &BytesStart, name: &str) -> Result<String, String> {
    let found = tag.try_get_attribute(name);
    let Some(found) = found.map_err(|cause| cause.to_string())? else {
        return Ok(String::new());
    };
    let value = found.normalized_value(quick_xml::XmlVersion::Implicit1_0);
    Ok(value.map_err(|cause| cause.to_string())?.into_owned())
}

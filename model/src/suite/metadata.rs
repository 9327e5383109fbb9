//! A suite's `metadata.xml`. No field of it is dependable, so it only gives warnings and defaults.

use std::fmt::Display;
use std::io;

use super::xml::XmlDocument;
use crate::support::{text, xml};
use crate::task::{DataModel, Task};

pub const FILE_NAME: &str = "metadata.xml";

/// The elements that TestCov insists on, in the order of the DTD.
pub const REQUIRED: [&str; 8] = [
    "sourcecodelang",
    "producer",
    "specification",
    "programfile",
    "programhash",
    "entryfunction",
    "architecture",
    "creationtime",
];

const DOCTYPE: &str = "test-metadata PUBLIC \
    \"+//IDN sosy-lab.org//DTD test-format test-metadata 1.1//EN\" \
    \"https://sosy-lab.org/test-format/test-metadata-1.1.dtd\"";
/// What a file has beyond these limits is left out.
const MAX_FIELDS: usize = 1000;
const MAX_VALUE_CHARACTERS: usize = 4096;

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    /// The name and the text of each element, in the order of the file.
    pub fields: Vec<(String, String)>,
}

impl Metadata {
    /// Reads a file. An error gives the cause.
    pub fn parse(bytes: &[u8]) -> Result<Metadata, String> {
        let mut metadata = Metadata::default();
        XmlDocument::decode(bytes).read_children(|element, value| {
            if metadata.fields.len() < MAX_FIELDS {
                let value = text::shortened(value, MAX_VALUE_CHARACTERS);
                metadata.add(element.name().as_ref(), value);
            }
            Ok(())
        })?;
        Ok(metadata)
    }

    pub fn to_xml(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        xml::document(&mut bytes, |xml| {
            xml.doctype(DOCTYPE)?;
            xml.element("test-metadata", &[], |xml| {
                let mut fields = self.fields.iter();
                fields.try_for_each(|(name, value)| xml.text(name, &[], value))
            })
        })?;
        Ok(bytes)
    }

    pub fn add(&mut self, name: &str, value: impl Display) {
        self.fields.push((name.to_owned(), value.to_string()));
    }

    /// Returns the text of the first element with this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// Returns the required elements that the file lacks.
    pub fn missing(&self) -> Vec<&'static str> {
        REQUIRED
            .into_iter()
            .filter(|name| self.get(name).is_none())
            .collect()
    }

    /// Returns the data model of the `architecture`, which generators spell in many ways.
    pub fn data_model(&self) -> Option<DataModel> {
        match self.get("architecture")? {
            written if written.contains("64") => Some(DataModel::Lp64),
            written if written.contains("32") => Some(DataModel::Ilp32),
            _ => None,
        }
    }

    /// Says what is missing, and what does not fit the task.
    pub fn faults(&self, task: &Task) -> Vec<String> {
        let mut faults = Vec::new();

        let missing = self.missing();
        if !missing.is_empty() {
            faults.push(format!("no {}", missing.join(", ")));
        }
        faults.extend(self.hash_mismatch(task));
        faults.extend(self.model_mismatch(task.model()));
        faults
    }

    /// Says so if the suite was made for another program.
    pub fn hash_mismatch(&self, task: &Task) -> Option<String> {
        let claimed = self.get("programhash")?;
        if !claimed.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }

        // The file does not name the algorithm, so only the length tells it.
        let (algorithm, actual) = match claimed.len() {
            40 => ("SHA-1", task.digest::<sha1::Sha1>()),
            64 => ("SHA-256", task.digest::<sha2::Sha256>()),
            _ => return None,
        };
        if claimed.eq_ignore_ascii_case(&actual) {
            return None;
        }

        let program = text::quoted(&task.file_name());
        Some(format!(
            "programhash is {claimed}, but the {algorithm} hash of {program} is {actual}"
        ))
    }

    /// Says so if the suite was made for another data model, or names none.
    pub fn model_mismatch(&self, model: DataModel) -> Option<String> {
        let written = text::quoted(self.get("architecture")?);
        let bits = model.bits();

        match self.data_model() {
            Some(own) if own == model => None,
            Some(_) => Some(format!(
                "architecture is {written}, but the program is built for {bits}bit ({model})"
            )),
            None => Some(format!(
                "architecture is `{written}`; expected 32bit or 64bit"
            )),
        }
    }
}

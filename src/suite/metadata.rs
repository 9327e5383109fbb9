//! `metadata.xml`. No field of it is dependable, so it only ever gives warnings and defaults.

use super::xml;
use crate::support::text;
use crate::task::{DataModel, Task};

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

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    pub fields: Vec<(String, String)>,
}

impl Metadata {
    pub fn parse(bytes: &[u8]) -> Result<Metadata, String> {
        let mut fields = Vec::new();
        xml::children(&xml::decode(bytes).0, |element, value| {
            if fields.len() < 1000 {
                fields.push((
                    element.name().as_ref().to_owned(),
                    text::shortened(value, 4096),
                ));
            }
            Ok(())
        })?;
        Ok(Metadata { fields })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn missing(&self) -> Vec<&'static str> {
        REQUIRED
            .into_iter()
            .filter(|name| self.get(name).is_none())
            .collect()
    }

    pub fn data_model(&self) -> Option<DataModel> {
        let architecture = self.get("architecture")?;
        [("64", DataModel::Lp64), ("32", DataModel::Ilp32)]
            .into_iter()
            .find_map(|(digits, model)| architecture.contains(digits).then_some(model))
    }

    /// Says so if the suite was made for another program. Only its length tells a hash's algorithm.
    pub fn hash_mismatch(&self, task: &Task) -> Option<String> {
        let claimed = self
            .get("programhash")
            .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let (algorithm, actual) = match claimed.len() {
            40 => ("SHA-1", task.digest::<sha1::Sha1>()),
            64 => ("SHA-256", task.digest::<sha2::Sha256>()),
            _ => return None,
        };
        (!claimed.eq_ignore_ascii_case(&actual)).then(|| {
            format!(
                "programhash is {claimed}, but the {algorithm} hash of {} is {actual}",
                text::quoted(&task.file_name())
            )
        })
    }

    /// Says so if the suite was made for another data model, or names none.
    pub fn model_mismatch(&self, model: DataModel) -> Option<String> {
        let written = text::quoted(self.get("architecture")?);
        match self.data_model() {
            Some(own) if own == model => None,
            Some(_) => Some(format!(
                "architecture is {written}, but the program is built for {}bit ({model})",
                model.bits()
            )),
            None => Some(format!(
                "architecture is `{written}`; expected 32bit or 64bit"
            )),
        }
    }
}

//! Tasks: a program with its data model, read from a C file or a task definition.

pub mod definition;
pub mod includes;
pub mod property;
pub mod selection;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::support::error::{Error, Result};
use crate::support::files;
use definition::Definition;

const MAX_PROGRAM_BYTES: u64 = 256 << 20;

/// The widths of `long` and of pointers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DataModel {
    /// 32 bits.
    #[default]
    Ilp32,
    /// 64 bits.
    Lp64,
}

impl DataModel {
    /// 32 or 64.
    pub fn bits(self) -> u32 {
        match self {
            DataModel::Ilp32 => 32,
            DataModel::Lp64 => 64,
        }
    }
}

impl fmt::Display for DataModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A C program to be tested.
#[derive(Debug, Clone)]
pub struct Task {
    pub(crate) program: PathBuf,
    pub(crate) definition: Option<PathBuf>,
    pub(crate) source: Vec<u8>,
    /// `None` until a task definition, a flag or a suite has decided.
    pub(crate) data_model: Option<DataModel>,
}

impl Task {
    /// Reads a `.c` or `.i` file, or a task definition (`.yml`) and the program that it names.
    ///
    /// A definition's data model wins over the suite's; one that contradicts `data_model` is an
    /// error.
    pub fn load(path: impl AsRef<Path>, data_model: Option<DataModel>) -> Result<Task> {
        let path = path.as_ref();
        if !definition::is_definition(path) {
            return Task::of_program(path, data_model);
        }
        let definition = Definition::load(path)?;
        if let (Some(own), Some(given)) = (definition.data_model, data_model)
            && own != given
        {
            let cause = format!(
                "the task's data model is {own}, but -{} was given",
                given.bits()
            );
            return Err(Error::input(path, cause));
        }
        let task = Task::of_program(&definition.program()?, definition.data_model.or(data_model))?;
        Ok(Task {
            definition: Some(path.to_owned()),
            ..task
        })
    }

    pub(crate) fn of_program(path: &Path, data_model: Option<DataModel>) -> Result<Task> {
        let mut source = files::read(path, MAX_PROGRAM_BYTES)?;
        // No C compiler reads UTF-16, which some editors save.
        if source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff") {
            source = encoding_rs::UTF_8
                .decode(&source)
                .0
                .into_owned()
                .into_bytes();
        }
        Ok(Task {
            program: path.to_owned(),
            definition: None,
            source,
            data_model,
        })
    }

    /// Refuses an output that would replace the definition, the program or one of its headers.
    pub(crate) fn protect(&self, output: &Path) -> Result<()> {
        let own = includes::closure(&self.program);
        files::protect(
            output,
            &own.iter()
                .chain(&self.definition)
                .map(PathBuf::as_path)
                .collect::<Vec<_>>(),
        )
    }

    pub(crate) fn model(&self) -> DataModel {
        self.data_model.unwrap_or_default()
    }

    pub(crate) fn file_name(&self) -> String {
        files::file_name(&self.program)
    }
}

//! The grammar of input values.
//!
//! Whatever TestCov accepts keeps TestCov's value, which is that of glibc's `sscanf`. Other
//! spellings with one clear meaning are accepted too, and marked as lenient.

mod class;
mod float;
mod function;
mod integer;
mod literal;

pub use class::{integer_of, number, read};
pub use function::{Form, INPUT_FUNCTIONS, InputFunction, Value, wrapped};
pub use literal::{Reading, string};

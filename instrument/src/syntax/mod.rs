//! Reads C: from the bytes of a file to a tree for each function.
//!
//! `lang-c` lacks much of what gcc and clang take, so it is given statements and operators only.
//! Declarations and types are read here, with their scopes, and replaced by stand-ins.

mod attributes;
mod declarations;
mod edits;
mod error;
mod keywords;
mod lexer;
mod line_markers;
mod lines;
mod lower;
mod origin;
mod outline;
mod program;
mod restate;
mod scopes;
mod skeleton;
mod source;
mod tokens;
pub(crate) mod tree;
mod usage;

pub(crate) use attributes::Effect;
pub(crate) use edits::Edits;
pub use error::Error;
pub(crate) use keywords::Keyword;
pub(crate) use lexer::{Kind, Lexer};
pub use origin::Position;
pub use outline::Declaration;
pub use program::Program;
pub use restate::Detail;
pub use source::Source;
pub(crate) use tokens::Tokens;
pub(crate) use usage::NameUsage;

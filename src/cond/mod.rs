//! Conditional testing: goals by CondTest's names, and programs that hold only the open ones.

mod combine;
mod config;
mod goals;
mod tester;
mod tools;
mod turns;

pub use combine::{Combination, Mode, Step};
pub use config::Share;
pub use goals::Reducer;
pub use tools::{extract, instrument, reduce};

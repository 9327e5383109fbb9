//! Turns off single optimisations. None of them changes a score.

/// Whether a shortcut is taken. `SUITECOV_WITHOUT` names those that are not, so that a benchmark
/// can show what each one gains.
pub fn is_taken(name: &str) -> bool {
    let left_out = std::env::var("SUITECOV_WITHOUT").unwrap_or_default();
    left_out.split(',').all(|other| other != name)
}

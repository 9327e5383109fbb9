//! Opens a witness in either format.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::path::Witness;
use super::{graphml, yaml};
use crate::support::error::{Context, Error, Result};
use crate::support::files;
use crate::support::stop::Stop;

/// Reads a witness. The parsers cannot be interrupted, so they get a thread that a stop leaves behind.
pub fn load(path: &Path, stop: &Stop) -> Result<Witness> {
    let text = files::read_text(path)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(parse(&text)));

    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(witness) => return witness.about(path),
            Err(RecvTimeoutError::Timeout) => stop.check()?,
            Err(RecvTimeoutError::Disconnected) => return Err(Error::Stopped),
        }
    }
}

fn parse(text: &str) -> Result<Witness, String> {
    match text.trim_start() {
        xml if xml.starts_with('<') => graphml::parse(xml),
        _ => yaml::parse(text),
    }
}

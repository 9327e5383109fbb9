//! The constants of `harness/protocol.h`, which explains them.
#![allow(dead_code, reason = "some concern only the harness")]

include!(concat!(env!("OUT_DIR"), "/protocol.rs"));

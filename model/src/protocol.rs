//! The constants and structs that the harness shares with the validator, as Rust.
//! `harness/protocol.rs` defines and explains them.
#![allow(dead_code, reason = "some concern only the harness")]

macro_rules! constants {
    ($($type:ty { $($(#[$doc:meta])* $name:ident = $value:expr;)* })*) => {
        $($($(#[$doc])* pub const $name: $type = $value;)*)*
    };
}

/// `Pod` asserts that a struct has no padding, so that it can be copied to and from shared bytes.
macro_rules! structs {
    ($($(#[$doc:meta])* struct $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }
        )*
    };
}

include!("../../harness/protocol.rs");

// The probes of the harness and those of the program must be the same instruction.
const _: () = assert!(PLACEHOLDER_ADDRESS == instrument::PLACEHOLDER_ADDRESS);
const _: () = assert!(PLACEHOLDER_VALUE == instrument::PLACEHOLDER_VALUE);

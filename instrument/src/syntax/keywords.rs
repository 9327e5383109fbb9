//! The reserved words that can begin or continue a declaration, in gcc or clang under `-std=gnu11`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// A basic type, or a type name that the compiler has built in.
    Type,
    /// A qualifier, or a specifier that leaves initialisers to run time.
    Qualifier,
    Typedef,
    /// A storage class under which an initialiser is a constant.
    Static,
    /// `struct`, `union` or `enum`.
    Tag,
    /// A type that is given in parentheses. `_Atomic` is a qualifier without them.
    TypeOf,
    /// A word that takes a group in parentheses and has no bearing on the grammar.
    Attribute,
    Asm,
    Extension,
}

#[rustfmt::skip]
pub(crate) fn keyword(word: &[u8]) -> Option<Keyword> {
    Some(match word {
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed"
        | b"unsigned" | b"_Bool" | b"_Complex" | b"__signed" | b"__signed__" | b"__complex"
        | b"__complex__" | b"__int128" | b"__int128_t" | b"__uint128_t" | b"__int128__"
        | b"__auto_type" | b"__builtin_va_list" | b"__builtin_ms_va_list"
        | b"__builtin_sysv_va_list" | b"__float80" | b"__float128" | b"__fp16" | b"__bf16"
        | b"_Float16" | b"_Float32" | b"_Float64" | b"_Float128" | b"_Float32x" | b"_Float64x"
        | b"_Decimal32" | b"_Decimal64" | b"_Decimal128" | b"_Decimal64x" => Keyword::Type,

        b"const" | b"volatile" | b"restrict" | b"inline" | b"auto" | b"register" | b"_Noreturn"
        | b"__const" | b"__const__" | b"__volatile" | b"__volatile__" | b"__restrict"
        | b"__restrict__" | b"__inline" | b"__inline__" | b"_Nullable" | b"_Nonnull"
        | b"_Null_unspecified" | b"__seg_fs" | b"__seg_gs" | b"__cdecl" | b"__stdcall"
        | b"__fastcall" | b"__thiscall" | b"__vectorcall" | b"__regcall" => Keyword::Qualifier,

        b"typedef" => Keyword::Typedef,
        b"static" | b"extern" | b"__thread" | b"_Thread_local" => Keyword::Static,
        b"struct" | b"union" | b"enum" => Keyword::Tag,

        b"typeof" | b"__typeof" | b"__typeof__" | b"__typeof_unqual" | b"__typeof_unqual__"
        | b"_Atomic" | b"_BitInt" | b"_ExtInt" => Keyword::TypeOf,

        b"__attribute__" | b"__attribute" | b"_Alignas" => Keyword::Attribute,
        b"asm" | b"__asm" | b"__asm__" => Keyword::Asm,
        b"__extension__" => Keyword::Extension,
        _ => return None,
    })
}

//! Macros that let inserted code handle an operand of any type, which only the compiler knows.

/// `__builtin_classify_type` gives 5 for a pointer and 8 for a floating type. As a number, a pointer
/// counts as zero.
pub(super) const OPERAND_MACROS: &str = "\
#define __suitecov_is(class, x) (__builtin_classify_type(x) == class)
#define __suitecov_number(x) __builtin_choose_expr(__suitecov_is(5, x), 0, x)
";

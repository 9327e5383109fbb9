//! The grammar of the generated functions.
//!
//! Any term of a sort is well defined wherever that sort is asked for. So neither the generator nor
//! the shrinker has to reason about overflow, rounding, the order of evaluation or termination.
//!
//! In a template, `$sort` is an operand that gets parentheses if it needs any, and `#sort` is one
//! that never does. `%list` is a word from one of the [`WORDS`], `` `a,b` `` is `a` or `b`, and `@`
//! is a number that makes a label unique.

/// What a term is, and what it promises.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    /// An integer that promotes to a signed type, with a magnitude below 2^17.
    Small,
    /// Any integer.
    Integer,
    /// A multiple of 1/4 with a magnitude below 2^17, which every floating type holds exactly.
    Real,
    /// A pointer to an `int` that exists.
    Address,
    /// An address, or a null pointer to `int`.
    Pointer,
    /// Any of the above. These write no variable, so the order of their evaluation is of no account.
    Scalar,
    /// A scalar that may write variables, and so stands only between sequence points.
    Effect,
    Statement,
    /// One or more statements.
    List,
    /// The labels and statements in the body of a `switch`.
    Cases,
}

use Sort::*;

impl Sort {
    pub fn named(name: &str) -> Sort {
        match name {
            "small" => Small,
            "integer" => Integer,
            "real" => Real,
            "address" => Address,
            "pointer" => Pointer,
            "scalar" => Scalar,
            "effect" => Effect,
            "statement" => Statement,
            "list" => List,
            "cases" => Cases,
            _ => panic!("no sort is named {name}"),
        }
    }

    /// The sorts directly below this one, each with its weight beside this sort's own rules.
    pub fn subsorts(self) -> &'static [(u32, Sort)] {
        match self {
            Integer => &[(25, Small)],
            Real => &[(8, Small)],
            Pointer => &[(5, Address)],
            Scalar => &[(12, Integer), (2, Real), (2, Pointer)],
            Effect => &[(50, Scalar)],
            List => &[(6, Statement)],
            Small | Address | Statement | Cases => &[],
        }
    }

    pub fn includes(self, other: Sort) -> bool {
        self == other || self.subsorts().iter().any(|(_, sub)| sub.includes(other))
    }

    pub fn is_expression(self) -> bool {
        Effect.includes(self)
    }

    /// The terms that the shrinker tries in place of any other, with their own sorts.
    pub fn simplest(self) -> &'static [(Sort, &'static str)] {
        match self {
            Small | Integer | Scalar | Effect => &[(Small, "a"), (Small, "1"), (Small, "0")],
            Real => &[(Small, "a"), (Small, "1"), (Real, "d")],
            Address | Pointer => &[(Address, "&cell")],
            Statement | List => &[(Statement, ";"), (Statement, "sink(1);")],
            Cases => &[(Cases, ";")],
        }
    }
}

/// What a rule means for the jumps in it, or for the tools that can take it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// It has no operands and is constant.
    Constant,
    /// It is `min`, `max` or `abs`.
    Macro,
    Loop,
    Switch,
    Break,
    Continue,
    /// TestCov fails on it, or loses goals.
    BeyondTestCov,
}

use Role::*;

/// A weight, a role and a template.
pub type Rule = (u32, Role, &'static str);

#[rustfmt::skip]
pub const WORDS: &[(&str, &[&str])] = &[
    ("compare", &["<", "<", ">", ">", "<=", ">=", "==", "!="]),
    ("logical", &["&&", "||"]),
    ("extreme", &["min", "max"]),
    ("number", &["0", "0", "1", "1", "2", "3", "5", "7", "64", "100", "255", "256", "1000"]),
    ("divisor", &["1", "2", "3", "8"]),
    ("narrowtype", &["char", "signed char", "unsigned char", "short", "unsigned short", "_Bool", "byte", "local"]),
    ("widetype", &["int", "unsigned", "long", "unsigned long", "long long", "unsigned long long", "word"]),
    ("realtype", &["float", "double", "long double"]),
    // These hold a small value only as long as they are given one.
    ("smallvariable", &["a", "b", "c", "cell", "shared", "changing"]),
    // These make any integer small.
    ("narrowvariable", &["sc", "uc", "sh", "us", "flag", "bits.u3", "bits.s5", "bits.u1", "atom"]),
    ("widevariable", &["u", "l", "ull", "bits.u32", "bits.u40"]),
    ("realvariable", &["f", "d", "ld"]),
    ("null", &["0", "0L", "(void *)0", "(void *)0", "'\\0'", "ZERO", "(1 - 1)", "(void *)(2 - 2)", "(void *)(sizeof(char) - 1)", "(void *)!1", "(int *)0"]),
];

#[rustfmt::skip]
const SMALL: &[Rule] = &[
    (14, Plain, "`a,b,c`"),
    (4, Plain, "`cell,shared,changing,fixed,array[1]`"),
    (14, Plain, "%narrowvariable"),
    (12, Constant, "%number"),
    (2, Constant, "-`1,2,7,128`"),
    (4, Constant, "`ZERO,SEVEN,MINUS,INNER,'a','\\0',2L,3LL,0x10`"),
    (1, Constant, "(int)sizeof(%widetype)"),
    (7, Plain, "$scalar ? #small : #small"),
    (3, Plain, "$small %compare $small ? #small : #small"),
    (1, Plain, "$scalar ? `1 : 0,0 : 1,1 : 1`"),
    (2, Plain, "$small ?: #small"),
    (7, Macro, "%extreme(#small, #small)"),
    (5, Macro, "abs(#small)"),
    (6, Plain, "$integer %compare $integer"),
    (3, Plain, "$real %compare $real"),
    (1, Plain, "$real `+,-` $real %compare $real"),
    (1, Plain, "$pointer `==,!=` $pointer"),
    (1, Plain, "$pointer `==,!=` %null"),
    (5, Plain, "$scalar %logical $scalar"),
    (1, Plain, "$scalar %logical $scalar %logical $scalar"),
    (2, Plain, "!$scalar"),
    (2, Plain, "`-,+`$small"),
    (4, Plain, "(%narrowtype)$integer"),
    (1, Plain, "(%narrowtype)`-,+`$small"),
    (1, Plain, "(`int,long,long long`)$real"),
    (1, Plain, "$small `/,%,>>` %divisor"),
    (1, Plain, "*$address"),
    (1, Plain, "array[$integer & 3]"),
    (2, Plain, "tick(#small)"),
    (1, Plain, "(#scalar, #small)"),
    // The `+` keeps an atomic value from TestCov, whose labeller then loses goals.
    (1, Plain, "({ +(#small); })"),
    (1, Plain, "({ int t@ = #small; if (#scalar) t@ = #small; t@; })"),
    (1, Plain, "(int){ #small }"),
    (1, Plain, "((struct pair){ #small, .second = #small }).`first,second`"),
    (1, Plain, "($scalar ? (struct pair){ #small, 2 } : couple).first"),
    (1, Plain, "($scalar ? \"ab\" : \"cde\")[1]"),
    (1, Plain, "($scalar ? tick : twin)(#small)"),
    (1, Plain, "(int)__builtin_expect(#small, `0,1`)"),
    (1, Plain, "__builtin_choose_expr(`0,1,SEVEN`, #small, #small)"),
    (1, Plain, "_Generic($integer + 0, int: 1, unsigned: 2, long: 3, default: 4)"),
    (2, BeyondTestCov, "(int)sizeof *($scalar ? #address : %null)"),
    (2, BeyondTestCov, "(int)sizeof *($scalar ? %null : #address)"),
    (2, BeyondTestCov, "*(`1,SEVEN` ? #address : %null)"),
    (1, BeyondTestCov, "(int)sizeof *($scalar ? p : (void *)(SEVEN ? 0 : 1))"),
    (1, BeyondTestCov, "(int)sizeof(char[max(2, SEVEN)])"),
    (1, BeyondTestCov, "(__typeof__($scalar ? a : sc))$small"),
];

#[rustfmt::skip]
const INTEGER: &[Rule] = &[
    (6, Plain, "%widevariable"),
    (3, Constant, "`0u,1u,7UL,4294967295u,2147483647,0x80000000,5000000000LL,~0ULL`"),
    (1, Constant, "sizeof(%narrowtype)"),
    (6, Plain, "$small `+,-` $small"),
    (2, Plain, "$small * %number"),
    (3, Plain, "$integer `&,|,^` $integer"),
    (1, Plain, "~$integer"),
    (1, Plain, "$integer `/,%,>>` %divisor"),
    (1, Plain, "(unsigned)$integer `+,-,*` $small % 256"),
    (1, Plain, "(unsigned long long)$integer `+,-,*` $integer"),
    (1, Plain, "(unsigned)$integer << %divisor"),
    (3, Plain, "(%widetype)$integer"),
    (5, Plain, "$scalar ? #integer : #integer"),
    (1, Plain, "$integer ?: #integer"),
    (4, Macro, "%extreme(#integer, #integer)"),
    (1, Plain, "sizeof($integer + 0)"),
    (1, Plain, "sizeof($scalar ? #real : #real)"),
    (1, Plain, "(#scalar, #integer)"),
];

#[rustfmt::skip]
const REAL: &[Rule] = &[
    (8, Plain, "%realvariable"),
    (7, Constant, "`0.0,0.0f,1.0,0.5f,2.25,127.75f,1e3,3.5L,0x1p2`"),
    (4, Macro, "%extreme(#real, #real)"),
    (3, Macro, "abs(#real)"),
    (3, Plain, "$scalar ? #real : #real"),
    (1, Plain, "$real ?: #real"),
    (1, Plain, "-$real"),
    (2, Plain, "(%realtype)$real"),
];

const ADDRESS: &[Rule] = &[
    (5, Plain, "`&cell,array,&array[2],&couple.second`"),
    (1, Plain, "array + ($integer & 3)"),
    (2, Plain, "$scalar ? #address : #address"),
    (1, Plain, "(int *)$pointer ?: #address"),
];

const POINTER: &[Rule] = &[
    (5, Plain, "p"),
    (1, Constant, "(int *)0"),
    (2, Plain, "$scalar ? #pointer : %null"),
    (2, Plain, "$scalar ? %null : #pointer"),
    (1, Plain, "$scalar ? #pointer : #pointer"),
];

const SCALAR: &[Rule] = &[
    (8, Plain, "$small %compare $small"),
    (3, Plain, "$scalar %logical $scalar"),
];

const EFFECT: &[Rule] = &[
    (2, Plain, "(`a,b,c,cell,changing` = #small)"),
    (2, Plain, "(`sc,us,flag,bits.u3,bits.s5` = #integer)"),
    (2, Plain, "`uc++,--sh,bits.u3++,u--,atom++`"),
    (3, Plain, "$effect %logical $effect"),
    (1, Plain, "!$effect"),
    (2, Plain, "$effect ? !$effect : (uc += #small)"),
    (1, Plain, "(#effect, #effect)"),
];

#[rustfmt::skip]
const STATEMENT: &[Rule] = &[
    (5, Plain, "sink(`a,b,c,1,2`);"),
    (1, Plain, ";"),
    (1, Plain, "{\n}"),
    (12, Plain, "sink(#integer);"),
    (3, Plain, "sink_real(#real);"),
    (3, Plain, "%smallvariable = #small;"),
    (3, Plain, "%narrowvariable = #integer;"),
    (1, Plain, "%widevariable `=,^=,|=` #integer;"),
    (1, Plain, "`sc,uc,us,bits.s5,atom` `+=,-=,&=` #small;"),
    (2, Plain, "%realvariable = #real;"),
    (1, Plain, "p = #pointer;"),
    (1, Plain, "*$address = #small;"),
    (2, Plain, "#effect;"),
    (1, Plain, "(void)$effect;"),
    (1, Plain, "$effect ? sink(#integer) : `sink(3),(void)0`;"),
    (2, Plain, "{\n#list\n}"),
    (1, Plain, "{\n%widetype v@ = #integer;\n#list\nsink(v@);\n}"),
    (1, Plain, "{\nint v@[2] = { #small, #small };\nsink(v@[0] - v@[1]);\n}"),
    (1, Plain, "{\nint byte = b;\nsink((byte) `-,&,&&,*` (a ? 1 : 2));\n}"),
    (1, Plain, "{\ntypedef short t@;\nsink((t@)`-,+,~`$small);\n}"),
    (1, Plain, "c = ({\n#list\n+(#small);\n});"),
    (6, Plain, "if (#effect) {\n#list\n}"),
    (5, Plain, "if (#effect) {\n#list\n} else {\n#list\n}"),
    (2, Plain, "if (#effect)\n#statement"),
    (2, Plain, "if (#effect)\n#statement\nelse\n#statement"),
    (2, Plain, "if (#effect) {\n#list\n} else if (#effect) {\n#list\n}"),
    (1, Plain, "if (#effect) {\n#list\n} else if (#effect) {\n#list\n} else {\n#list\n}"),
    // The `+` keeps an atomic operand from TestCov, whose labeller rejects that in a `switch`.
    (4, Switch, "switch (+(#integer)) {\n#cases\n}"),
    (1, Switch, "switch (+(#integer)) {\n#statement\n#cases\n}"),
    (2, Loop, "while (fuel-- > 0 && $effect) {\n#list\n}"),
    (1, Loop, "while ($effect && fuel-- > 0)\n#statement"),
    (1, Loop, "`while (1),for (;;),while (SEVEN)` {\nif (fuel-- <= 0)\n`break,return 9`;\n#list\n}"),
    (1, Loop, "while (#effect) {\nif (fuel-- <= 0)\nbreak;\n#list\n}"),
    (1, Loop, "while (`0,ZERO`) {\n#list\n}"),
    (2, Loop, "for (int i@ = 0; i@ < $small % 4; i@++) {\n#list\n}"),
    (1, Loop, "for (#effect; fuel-- > 0; #effect)\n#statement"),
    (1, Loop, "do {\n#list\n} while ($effect && fuel-- > 0);"),
    (1, Loop, "do {\n#list\n} while (0);"),
    (8, Break, "break;"),
    (6, Continue, "continue;"),
    (2, Plain, "return #small;"),
    (1, Plain, "goto out;"),
    (1, Plain, "{\nif (#effect)\ngoto skip@;\n#list\nskip@:\n#statement\n}"),
    (1, Plain, "{\nagain@:\n#list\nif (fuel-- > 0 && $effect)\ngoto again@;\n}"),
    (1, Plain, "{\nif (#effect)\ngoto into@;\nif (#effect) {\n#list\ninto@:\n#list\n}\n}"),
    (1, BeyondTestCov, "{\nstatic int s@ = max(SEVEN, 3);\nenum { E@ = abs(MINUS) };\nsink(s@ + E@);\n}"),
    (1, BeyondTestCov, "({\nchar v@[$scalar ? 2 : 3];\nsink(sizeof v@);\n});"),
    (1, BeyondTestCov, "switch (#integer) {\ncase min(1, 2):\nsink(4);\n}"),
    (1, BeyondTestCov, "{\ngoto *(void *)($scalar ? (word)&&one@ : (word)&&two@);\none@:\nsink(5);\ntwo@:\n;\n}"),
];

const LIST: &[Rule] = &[(4, Plain, "#statement\n#list")];

/// The generator writes a label in place of `LABEL`, since the labels of a `switch` must differ.
const CASES: &[Rule] = &[
    (1, Plain, "LABEL:\n;"),
    (2, Plain, "LABEL:\n#list"),
    (4, Plain, "LABEL:\n#list\nbreak;\n#cases"),
    (2, Plain, "LABEL:\n#list\n#cases"),
    (1, Plain, "LABEL:\n#cases"),
];

/// No two of these share a value.
pub const CASE_LABELS: &[&str] = &[
    "default",
    "case 0",
    "case 1",
    "case 2 ... 5",
    "case SEVEN",
    "case -1",
    "case 'a'",
    "case 300",
    "case 3 * 2",
    "case 250 ... 260",
];

pub fn rules(sort: Sort) -> &'static [Rule] {
    match sort {
        Small => SMALL,
        Integer => INTEGER,
        Real => REAL,
        Address => ADDRESS,
        Pointer => POINTER,
        Scalar => SCALAR,
        Effect => EFFECT,
        Statement => STATEMENT,
        List => LIST,
        Cases => CASES,
    }
}

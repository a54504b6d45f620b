//! Wording that says nothing of what an error is about.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::indexed;

const FILLERS: &str = "a about an and any are as at be been but by can do does error for from get got has have \
    help how i if in into is issue it me my of on or please problem pytorch runtime RuntimeError s so t that the \
    there this to use was what when which while why with you your";

/// How people frame a question. An error may mean something by these words, so they are no fillers.
const CHATTER: &str = "actually advice also although always am anyone appears apparently because beginner best bug \
    causes causing correct correctly could didn did doesn don doubt even example explain facing fix fixing following \
    getting gives giving guys happen happens having hello hi isn just know like mean means might need needed newbie \
    occur occurs occurred ok okay possible proper properly purpose question really reason regarding related resolve \
    right seem seems should simple solution solve solved some something still strange thanks throws try trying \
    understand understanding urgent way we weird where whether will would";

/// What Python and the operating system say of any file, module, attribute or call.
const FORMULAS: &[&str] = &[
    "No such file or directory",
    "Permission denied",
    "Is a directory",
    "Not a directory",
    "File exists",
    "cannot open shared object file",
    "returned non-zero exit status",
    "No module named",
    "cannot import name",
    "has no attribute",
    "is not defined",
    "referenced before assignment",
    "cannot access local variable",
    "object is not",
    "object has no len",
    "object does not support item assignment",
    "object cannot be interpreted as an integer",
    "positional argument",
    "unexpected keyword argument",
    "multiple values for argument",
    "unsupported operand type",
    "not supported between instances of",
    "can only concatenate",
    "indices must be integers",
    "list index out of range",
    "tuple index out of range",
    "string index out of range",
    "values to unpack",
    "cannot unpack non-iterable",
    "invalid literal for int() with base",
    "could not convert string to float",
    "division by zero",
    "KeyError",
];

/// The words that stand around those formulas whatever the subject.
const TRAPPINGS: &str = "FileNotFoundError PermissionError IsADirectoryError NotADirectoryError FileExistsError \
    OSError IOError Errno CalledProcessError subprocess command ModuleNotFoundError ImportError AttributeError \
    NameError UnboundLocalError TypeError IndexError ValueError ZeroDivisionError NoneType list tuple dict str int \
    float bool function method __init__ callable subscriptable iterable missing required takes were given too many enough \
    expected slices where associated did mean";

pub(super) fn is_filler(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms_of(FILLERS));
    TERMS.contains(term)
}

pub(super) fn is_chatter(word: &str) -> bool {
    // In capitals these are another search engine's operators, and no part of the subject.
    ["AND", "OR", "NOT"].contains(&word)
        || CHATTER.split_whitespace().any(|chatter| chatter.eq_ignore_ascii_case(word))
}

pub(super) fn is_stock_error(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(300)];
    FORMULAS.iter().any(|formula| opening.contains(formula))
}

pub(super) fn is_stock_term(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> =
        LazyLock::new(|| terms_of(&format!("{FILLERS} {TRAPPINGS} {}", FORMULAS.join(" "))));
    TERMS.contains(term)
}

fn terms_of(text: &str) -> HashSet<String> {
    indexed(text).split_whitespace().map(str::to_owned).collect()
}

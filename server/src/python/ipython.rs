//! What IPython accepts and Python does not.

/// Cell magics whose body runs as Python in the notebook's own namespace.
const PYTHON_CELL_MAGICS: &[&str] = &["time", "timeit", "capture", "prun", "memit"];

/// Whether a notebook's code cell holds Python, unlike one that starts with `%%bash`.
pub(super) fn is_python_cell(cell: &str) -> bool {
    let magic = cell.trim_start().strip_prefix("%%").and_then(|rest| rest.split_whitespace().next());
    magic.is_none_or(|name| PYTHON_CELL_MAGICS.contains(&name))
}

/// The source with each magic, shell escape and help request overwritten by `0` and spaces, so that
/// every offset still holds. `None` if it has none.
pub(super) fn mask(source: &str) -> Option<String> {
    let mut masked: Option<Vec<u8>> = None;
    let mut start = 0;
    let mut continued = false;
    for whole in source.split_inclusive(['\n', '\r']) {
        let line = whole.trim_end();
        let end = start + whole.len();
        if let Some(column) = if continued { Some(0) } else { escape_column(line) } {
            let text = &mut masked.get_or_insert_with(|| source.into())[start + column..start + line.len()];
            if text.starts_with(b"%time ") && !line.ends_with('\\') {
                text[..5].copy_from_slice(b"0;   ");
            } else if !text.is_empty() {
                text.fill(b' ');
                text[0] = if continued { b' ' } else { b'0' };
            }
            continued =
                line.ends_with('\\') || (continued && whole == "\n" && source[..start].ends_with("\\\r"));
        }
        start = end;
    }
    String::from_utf8(masked?).ok()
}

/// Where IPython's own syntax starts in this line.
fn escape_column(line: &str) -> Option<usize> {
    let is_name =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    let is_escape = |text: &str| match text.as_bytes() {
        [b'!', next, ..] => *next != b'=',
        [b'%' | b'?', next, ..] => next.is_ascii_alphabetic() || b"%?".contains(next),
        _ => false,
    };
    let code = line.trim_start();
    if is_escape(code) || (code.ends_with('?') && is_name(code.trim_end_matches('?'))) {
        return Some(line.len() - code.len());
    }
    let (target, value) = code.split_once('=')?;
    let value = value.trim_start();
    (is_escape(value) && is_name(target.trim_end())).then_some(line.len() - value.len())
}

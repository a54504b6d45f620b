//! The user's source line among its neighbours, as a compiler shows it.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::base::markdown;
use crate::cards::Severity;
use crate::workspace::Site;

const NEIGHBOURS: usize = 2;

/// `name` is what to call the file.
pub(super) fn snippet(site: &Site, name: &str, severity: Severity, width: usize) -> String {
    let has_text = |index: &usize| !site.text.line(*index).trim().is_empty();
    let first = (site.line.saturating_sub(NEIGHBOURS)..site.line).find(has_text).unwrap_or(site.line);
    let last = (site.line + 1..=site.line + NEIGHBOURS).rfind(has_text).unwrap_or(site.line);
    let mut code = String::new();
    let mut marked = 0..0;
    for index in first..=last {
        let line = markdown::printable(&site.text.line(index).trim_end().replace('\t', "    "));
        if index == site.line {
            let indentation = line.len() - line.trim_start().len();
            marked = code.len() + indentation..code.len() + line.len();
        }
        code += &line;
        code.push('\n');
    }
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::NOTE,
    };
    let snippet = Snippet::source(code.trim_end())
        .path(name)
        .line_start(first + 1)
        .fold(false)
        .annotation(AnnotationKind::Primary.span(marked));
    let drawn = Renderer::styled().term_width(width).render(&[Group::with_level(level).element(snippet)]);
    // Its arrow lines up with the one above it, which stands as if for numbers of two digits.
    let margin = if last < 9 { " " } else { "" };
    drawn.lines().map(|line| format!("{margin}{line}")).collect::<Vec<_>>().join("\n")
}

//! Reads the outputs of a Jupyter notebook's cells.

use serde::Deserialize;

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Output {
    text: Text,
    traceback: Vec<String>,
    ename: Option<String>,
    evalue: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

impl Default for Text {
    fn default() -> Self {
        Self::Lines(Vec::new())
    }
}

/// What each cell printed, in order. A Markdown cell counts, and prints nothing.
pub(crate) fn cell_outputs(json: &str) -> serde_json::Result<Vec<String>> {
    let notebook: Notebook = serde_json::from_str(json)?;
    Ok(notebook.cells.into_iter().map(|cell| cell.outputs.into_iter().map(printed).collect()).collect())
}

fn printed(output: Output) -> String {
    let text = match (output.text, output.ename) {
        (_, Some(name)) if output.traceback.is_empty() => format!("{name}: {}", output.evalue),
        (_, Some(_)) => output.traceback.join("\n"),
        (Text::Whole(text), None) => text,
        (Text::Lines(lines), None) => lines.concat(),
    };
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

//! Source checks that follow a project's imports.

use serde_json::json;

use super::client::{Editor, range};
use crate::support::Sandbox;

const NET: &str =
    "from torch import nn\nclass Net(nn.Module):\n    def forward(self, x):\n        return x.softmax(1)\n";
const TRAIN: &str =
    "import torch\nfrom models.net import Net\ntorch.nn.functional.cross_entropy(Net()(x), y)\n";

#[test]
fn the_other_end_and_its_fix_are_in_a_file_that_is_not_open() {
    let sandbox = Sandbox::new();
    sandbox.write("models/net.py", NET);
    let mut editor = Editor::start(&sandbox);
    editor.open("train.py", "python", TRAIN);
    let diagnostic = &editor.await_lines("train.py", &[2])[0];
    let net = editor.uri("models/net.py");
    assert_eq!(
        diagnostic["relatedInformation"][0]["location"],
        json!({ "uri": net, "range": range((3, 15), (3, 27)) })
    );

    let action = &editor.actions("train.py", 2)[0];
    let title = "In net.py: Pass the logits (assumes that nothing but the loss needs the probabilities)";
    assert_eq!(action["title"], title);
    assert_ne!(action["isPreferred"], true);
    assert_eq!(action["edit"]["changes"][net], json!([{ "range": range((3, 16), (3, 27)), "newText": "" }]));

    sandbox.write("models/net.py", NET.replace(".softmax(1)", ""));
    editor.await_lines("train.py", &[]);
}

#[test]
fn typing_in_one_file_updates_another_until_it_is_closed_unsaved() {
    let sandbox = Sandbox::new();
    sandbox.write("models/net.py", NET);
    let mut editor = Editor::start(&sandbox);
    editor.open("train.py", "python", TRAIN);
    editor.await_lines("train.py", &[2]);
    editor.open("models/net.py", "python", NET);
    editor.edit("models/net.py", range((3, 16), (3, 27)), "");
    editor.check("train.py", &[]);
    editor.close("models/net.py");
    editor.check("train.py", &[2]);
}

//! Where a repair must not be made. `tests/repairs.toml` runs those that are made in PyTorch.

use std::path::Path;

use super::*;
use crate::python::edit;
use crate::python::project::Project;

const LINEAR: &str = "matmul-shape-mismatch rows=8 got=20 expected=10 out=2";

/// `crash` is a card, its values, and after `|` its message. The lines marked `#1`, `#2` are the traceback's.
/// `expect` is a piece of the repaired code.
#[track_caller]
fn check(crash: &str, code: &str, expect: Option<&str>) {
    let code =
        format!("import torch\nfrom torch import nn\nfrom torch.utils.data import DataLoader\n{code}\n");
    let mut project = Project::default();
    let file = project.put(Path::new("/p/train.py"), &code);
    let line = |mark: &str| {
        let end = code.find(mark)?;
        Some(Place { file, range: edit::line_start(&code, end)..end })
    };
    let (selection, message) = crash.split_once('|').unwrap_or((crash, ""));
    let mut words = selection.split_whitespace();
    let repairer = repairer(words.next().unwrap()).unwrap();
    let values =
        words.filter_map(|word| word.split_once('=')).map(|(name, value)| (name.into(), value.into()));
    let lines = ["#1", "#2"].into_iter().filter_map(line).collect();
    let crash = Crash { message, values: &values.collect(), lines, called_file: None };
    let fix = repairer(&Program::new(&project, file), &crash).and_then(|repair| repair.fix);
    match (fix.map(|fix| edit::apply(&code, &fix.edits)), expect) {
        (Some(repaired), Some(expect)) => assert!(repaired.contains(expect), "{repaired}"),
        (repaired, expect) => assert_eq!(repaired.as_deref(), expect),
    }
}

#[test]
fn a_layer_is_told_from_its_neighbours_by_its_sizes() {
    let stack = |first| format!("net = nn.Sequential(nn.Linear({first}), nn.Linear(2 * 5, 2))\nnet(x) #1");
    check(LINEAR, &stack("4, 20"), Some("nn.Linear(4, 20), nn.Linear(20, 2)"));
    check(LINEAR, &stack("10, 2"), None);
    check(LINEAR, &stack("width, height"), None);
}

#[test]
fn a_size_stays_where_it_is_computed_or_its_weights_are_loaded() {
    check(LINEAR, "fc = nn.Linear(10, 2)\nfc(x) #1", Some("nn.Linear(20, 2)"));
    check(LINEAR, "fc = nn.Linear(config.width, 2)\nfc(x) #1", None);
    check(LINEAR, "fc = nn.Linear(10, 2)\nfc.load_state_dict(saved)\nfc(x) #1", None);
    check(LINEAR, "fc = nn.Linear(10, 2)\nother = make()\nfc(other(x)) #1", None);
}

#[test]
fn a_layer_stays_where_the_input_is_in_the_wrong_layout() {
    check(
        "matmul-shape-mismatch rows=224 got=28 expected=784 out=2",
        "fc = nn.Linear(784, 2)\nfc(x) #1",
        None,
    );
    let convolution = "conv = nn.Conv2d(3, 8, 3)\nconv(x) #1";
    check("conv-channel-mismatch shape=[2,32,32,3] got=32 expected=3", convolution, None);
    check(
        "conv-channel-mismatch shape=[2,6,32,32] got=6 expected=3",
        convolution,
        Some("nn.Conv2d(6, 8, 3)"),
    );
}

#[test]
fn a_view_that_is_written_through_stays() {
    check("view-not-contiguous", "y = x.view(-1) #1", Some("x.reshape(-1)"));
    check("view-not-contiguous", "x.view(-1)[0] = 1 #1", None);
    check("view-not-contiguous", "x.view(-1).zero_() #1", None);
}

#[test]
fn an_input_is_moved_only_if_the_model_makes_no_tensor_of_its_own() {
    let crash = "input-weight-device-mismatch|Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor)";
    let program = |body| {
        format!(
            "class Net(nn.Module):\n    def forward(self, x):\n        return self.conv({body}) #1\nmodel = Net().cuda()\nout = model(images) #2"
        )
    };
    check(crash, &program("x"), Some("model(images.to(next(model.parameters()).device))"));
    check(crash, &program("torch.zeros(3)"), None);
    check(
        "input-weight-device-mismatch|Input type (torch.cuda.FloatTensor) and weight type (torch.FloatTensor)",
        &program("x"),
        None,
    );
}

#[test]
fn a_batch_of_one_is_not_dropped_if_all_are_so() {
    let program =
        |size| format!("loader = DataLoader(data, batch_size={size})\nfor x in loader:\n    model(x) #1");
    check("batchnorm-single-value", &program(4), Some("batch_size=4, drop_last=True)"));
    check("batchnorm-single-value", &program(1), None);
}

#[test]
fn only_a_drop_in_replacement_is_written() {
    let import = "from transformers import AdamW, BertModel #1";
    let moved = "from transformers import BertModel\nfrom torch.optim import AdamW #1";
    check("library-api-changed name=AdamW module=transformers", import, Some(moved));
    check(
        "library-api-changed name=HfFolder module=huggingface_hub",
        "from huggingface_hub import HfFolder #1",
        None,
    );
}

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::tables::tables;
use crate::base::facts::{Facts, Origin};
use crate::cards::Deck;
use crate::log::Reader;

static DECK: LazyLock<Arc<Deck>> = LazyLock::new(|| Arc::new(Deck::new(Vec::new())));

const SITE: &str = "/v/lib/python3.12/site-packages";
const OUT_OF_MEMORY: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n";

/// Of the last failure.
fn facts_in_pieces(log: &str, piece_length: usize) -> Facts {
    let mut reader = Reader::new(DECK.clone());
    log.as_bytes().chunks(piece_length).for_each(|piece| reader.feed(piece));
    crate::triage::failures(&[("", &reader.finish())], &DECK).pop().expect("a failure").facts
}

/// A fact that is expected to be `null` must be missing.
#[track_caller]
fn check(log: &str, origin: Origin, expected: Value) {
    let facts = facts_in_pieces(log, usize::MAX);
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(facts.get(origin, name).unwrap_or(&Value::Null), value, "{name}");
    }
}

/// Each frame is `path | function | code`, with `~` for the folder of installed packages.
fn traceback(frames: &[&str]) -> String {
    let mut text = "Traceback (most recent call last):\n".to_owned();
    for frame in frames {
        let parts: Vec<&str> = frame.split(" | ").collect();
        text += &format!(
            "  File \"{}\", line 7, in {}\n    {}\n",
            parts[0].replace('~', SITE),
            parts[1],
            parts[2]
        );
    }
    text + OUT_OF_MEMORY
}

#[track_caller]
fn check_frames(frames: &[&str], expected: Value) {
    check(&traceback(frames), Origin::Frames, expected);
}

#[track_caller]
fn check_output(before: &str, expected: Value) {
    check(&format!("{before}\n{OUT_OF_MEMORY}"), Origin::Log, expected);
}

#[test]
fn the_users_own_model() {
    check_frames(
        &[
            "train.py | <module> | loss = model(x)",
            "/p/pytorch/pytorch_nets/net.py | forward | return self.fc(x.view(-1, 9), 'a b')  # flat",
            "~/torch/nn/modules/linear.py | forward | return F.linear(input, self.weight)",
        ],
        json!({
            "package": "torch", "library": null, "owner": "user", "phase": "forward", "file": "net.py",
            "names": ["return", "self.fc", "x.view"], "application": null, "pretrained": null, "windows": false,
        }),
    );
}

#[test]
fn a_caught_exception_gets_its_callers_from_the_one_raised_in_its_place() {
    let caught =
        traceback(&["~/peft/load.py | attach | move(weights)", "~/torch/nn/modules/module.py | to | go()"]);
    let raised_in = |function: &str| {
        let handler = format!("~/peft/load.py | {function} | raise SetupError() from error");
        let raised = traceback(&["tune.py | <module> | model = attach(base)", &handler]);
        let raised = raised.replace(OUT_OF_MEMORY, "peft.SetupError: no adapter\n");
        format!("{caught}\nThe above exception was the direct cause of the following exception:\n\n{raised}")
    };
    check(
        &raised_in("attach"),
        Origin::Frames,
        json!({ "package": "torch", "library": "peft", "file": "tune.py" }),
    );
    check(&raised_in("elsewhere"), Origin::Frames, json!({ "package": "torch", "file": null }));
}

#[test]
fn a_pretrained_model_under_a_trainer() {
    check_frames(
        &[
            "train.py | <module> | trainer.train()",
            "~/transformers/trainer.py | evaluate | output = eval_loop(",
            "~/torch/distributed/fsdp/fully_sharded_data_parallel.py | forward | output = self.module(*args)",
            "~/peft/peft_model.py | forward | return self.base_model(",
            "/w/transformers/src/transformers/models/llama/modeling_llama.py | forward | x = self.up(x)",
        ],
        json!({
            "package": "transformers", "library": "transformers", "caller": "peft", "owner": "library",
            "framework": "transformers", "pretrained": "llama", "phase": "evaluation", "parallelism": "FSDP",
            "line": "trainer.train()",
        }),
    );
}

#[test]
fn a_decorator_is_not_the_caller() {
    check_frames(
        &[
            "t.py | main | out = F.relu(self.fc(batch))",
            "~/transformers/utils/deprecation.py | wrapped_func | return func(*args, **kwargs)",
        ],
        json!({ "package": "transformers", "library": null, "owner": "user", "callee": "self.fc", "argument": "batch" }),
    );
}

#[test]
fn remote_code_is_named_without_its_revision() {
    let path = format!("/c/modules/transformers_modules/acme/chat_hyphen_7b/{}/modeling.py", "0a".repeat(20));
    check_frames(
        &["run.py | <module> | model.generate(ids)", &format!("{path} | forward | x = x + y")],
        json!({ "remote_code": "acme/chat-7b", "owner": "remote_code", "phase": "generation", "file": "run.py" }),
    );
}

#[test]
fn an_applications_files_are_not_the_users() {
    check_frames(
        &[
            r"D:\ComfyUI\execution.py | execute | result = f(**inputs)",
            r"D:\ComfyUI\custom_nodes\Face-Tools\nodes.py | run | out = a * b",
        ],
        json!({ "application": "ComfyUI", "extension": "Face-Tools", "owner": "application", "line": null, "windows": true }),
    );
    check_output("!!! Exception during processing !!!", json!({ "application": "ComfyUI" }));
}

#[test]
fn the_innermost_phase_decides() {
    let step = "~/torch/optim/adam.py | step | loss = closure()";
    let forward = "net.py | forward | return self.fc(x)";
    check_frames(&["t.py | <module> | fit()", step], json!({ "phase": "optimizer" }));
    check_frames(&[step, forward], json!({ "phase": "forward" }));
    check_frames(&["t.py | <module> | loss.backward()", forward], json!({ "phase": "backward" }));
    check_frames(&["t.py | <module> | net = M.from_pretrained(name)"], json!({ "phase": "loading" }));
    check_frames(
        &["t.py | <module> | import nets", "nets.py | <module> | X = f()"],
        json!({ "phase": "import" }),
    );
    check_frames(&["t.py | <module> | x = f()"], json!({ "phase": null }));
}

#[test]
fn a_file_shadows_a_package_only_if_a_package_was_meant() {
    let shadowing = |importer: &str, loaded: &str, expected: Option<&str>| {
        check_frames(
            &[importer, &format!("{loaded} | <module> | x = f()")],
            json!({ "shadowing": expected }),
        );
    };
    shadowing("/p/a.py | <module> | import torch.nn as nn", "/p/torch.py", Some("torch.py"));
    shadowing("~/torch/utils/x.py | <module> | from random import Random", "/p/random.py", Some("random.py"));
    shadowing("/p/a.py | <module> | import helpers", "/p/helpers.py", None);
    shadowing("/p/a.py | <module> | import torch_utils", "/p/torch_utils.py", None);
}

#[test]
fn batch_sizes_as_programs_print_them() {
    for (printed, expected) in [
        ("Namespace(lr=0.1, batch_size=64, eval_batch_size=8)", Some(64)),
        ("$ python train.py --batch-size 2", Some(2)),
        ("{'batch_size': 16}", Some(16)),
        ("  Instantaneous batch size per device = 1\n  train_batch_size ..... 64", Some(1)),
        ("per_device_train_batch_size=4,\nper_device_eval_batch_size=8,", Some(4)),
        ("epochs=100, batch=16, imgsz=640", Some(16)),
        ("Batch 17 loss 0.3", None),
        ("Epoch: 1, Batch: 17", None),
    ] {
        check_output(printed, json!({ "batch_size": expected }));
    }
}

#[test]
fn progress_versions_and_gpu() {
    check_output(
        "Loading: 100%|██| 4/4 [00:01]\n 12%|█▎ | 17/134 [07:10<1:42]",
        json!({ "step": 17, "steps": 134 }),
    );
    check_output("Loading: 100%|██| 4/4 [00:01]", json!({ "step": null }));
    check_output("epoch 3 step 899 loss 1.2\nepoch 3 step 900 loss 1.1", json!({ "epoch": 3, "step": 900 }));
    check_output(
        "pytorch version: 2.4.0+cu121\nDevice: cuda:0 NVIDIA GeForce RTX 4070 Ti : native\n--deepspeed zero3.json",
        json!({ "packages": { "torch": "2.4.0+cu121" }, "gpu": "NVIDIA GeForce RTX 4070 Ti", "zero_stage": 3 }),
    );
}

#[test]
fn only_a_footer_counts_after_the_failure() {
    let log = format!("{OUT_OF_MEMORY}step 5\nMemory Efficiency: 99.9% of 120.00 GB\n");
    check(&log, Origin::Log, json!({ "memory_requested": "120.00 GB", "step": null }));
}

#[test]
fn another_runs_facts_do_not_count() {
    check_output(
        "$ python a.py --batch_size 1\nstep 70\n$ python b.py",
        json!({ "batch_size": null, "step": null }),
    );
}

#[test]
fn a_long_run_keeps_its_opening_and_its_last_lines() {
    let steps: String = (0..20_000).map(|step| format!("step {step} loss 0.5\n")).collect();
    check_output(&format!("batch_size: 1\n{steps}"), json!({ "batch_size": 1, "step": 19_999 }));
}

#[test]
fn every_statement_compiles_and_names_a_fact() {
    for statement in &tables().statements {
        assert!(statement.regex().capture_names().flatten().next().is_some(), "{}", statement.cue);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn facts_do_not_depend_on_how_the_log_arrives(steps in 0..9000_usize, piece_length in 1..9000_usize, noise in "\\PC{0,40}") {
        let progress: String = (0..steps).map(|step| format!("step {step} é\r")).collect();
        let log = format!("batch_size=8 {noise}\n{progress}\n{}", traceback(&[&format!("/p/{} | f | g()", noise.replace(['|', '"'], ""))]));
        prop_assert_eq!(facts_in_pieces(&log, piece_length), facts_in_pieces(&log, usize::MAX));
    }
}

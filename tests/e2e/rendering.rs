//! Snapshots of what the user reads. `INSTA_UPDATE=always cargo test rendering` rewrites them.

use crate::lsp::client::Editor;
use crate::lsp::{SCRIPT, WARNING, failed_run};
use crate::support::{Sandbox, finish};

const SAMPLE: &str = include_str!("../../corpus/samples/ddp-failure.log");
const OUT_OF_MEMORY: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total \
                             capacity of 15.77 GiB of which 1.20 GiB is free.\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", SCRIPT);
    sandbox
}

#[test]
fn a_crash_with_its_source_line() {
    let sandbox = project();
    sandbox.write("train.log", failed_run("train.py"));
    insta::assert_snapshot!(sandbox.run(&["scan", "train.log"]).stdout);
}

#[test]
fn a_job_of_several_ranks() {
    insta::assert_snapshot!(finish(Sandbox::new().command(&["scan"]), SAMPLE.as_bytes()).stdout);
}

#[test]
fn a_folder_of_many_runs() {
    let sandbox = project();
    for job in 10_001..10_006 {
        sandbox.write(format!("logs/slurm-{job}.out"), format!("{WARNING}{}", failed_run("train.py")));
    }
    sandbox.write("logs/slurm-10006.out", OUT_OF_MEMORY);
    insta::assert_snapshot!(sandbox.run(&["scan", "logs"]).stdout);
    assert_eq!(
        sandbox.run(&["scan", "--format", "json", "logs"]).json()["findings"].as_array().unwrap().len(),
        11
    );
}

#[test]
fn the_hover_on_a_source_line() {
    let sandbox = project();
    let mut editor = Editor::start(&sandbox);
    editor.run("1", "python train.py", &failed_run("train.py"));
    let message = editor.diagnostics("train.py")[0]["message"].as_str().unwrap().to_owned();
    let card = editor.hover("train.py", 3, 8);
    let (timeless, _) = card.rsplit_once(", ").unwrap();
    insta::assert_snapshot!(format!("{message}\n\n{timeless}"));
}

#[test]
fn the_programs_own_log_holds_no_text_from_the_users() {
    let sandbox = project();
    let mut command = sandbox.command(&["scan"]);
    command.env("TORCHMEDIC_LOG", "debug");
    let logged = finish(command, failed_run("train.py").as_bytes()).stderr;
    assert!(logged.contains("diagnosed") && !logged.contains("mat1"), "{logged}");
}

//! An application's error report, which gives the message before the frames.

use super::*;

const FRAMES: &str = r#"  File "D:\ComfyUI\execution.py", line 150, in execute
    outputs = run(node, inputs)
              ^^^^^^^^^^^^^^^^^
  File "D:\ComfyUI\custom_nodes\sharpen\nodes.py", line 31, in run
    return net(image, strength=2)
  File "D:\python_embeded\Lib\site-packages\torch\nn\modules\module.py", line 1750, in _call_impl
    return forward_call(*args, **kwargs)
"#;

fn in_fields(class: &str, message: &str) -> String {
    format!(
        "# ComfyUI Error Report\n## Error Details\n- **Node Type:** Sharpen\n- **Exception Type:** {class}\n\
         - **Exception Message:** {message}\n\n## Stack Trace\n```\n{FRAMES}\n```\n## System Information\n"
    )
}

#[track_caller]
fn only_failure(log: &str) -> Failure {
    let mut found = failures(log);
    assert_eq!(found.len(), 1, "{:?}", found.iter().map(summary).collect::<Vec<_>>());
    found.remove(0)
}

#[test]
fn fields_give_the_class_and_the_message() {
    let failure = only_failure(&in_fields("LookupError", "no kernel named 'soft'"));
    assert_eq!(failure.message, "LookupError: no kernel named 'soft'");
    assert_eq!((failure.span.start.line.0, failure.severity), (5, Severity::Error));
    assert_eq!(failure.frames().iter().map(|frame| frame.line).collect::<Vec<_>>(), [150, 31, 1750]);
    assert_eq!(failure.frames()[1].code, "return net(image, strength=2)");
}

#[test]
fn a_message_may_have_several_lines() {
    let message = "Error(s) in loading state_dict for Net:\n\tMissing key(s) in state_dict: \"fc.weight\".\n\
                   \tUnexpected key(s) in state_dict: \"module.fc.weight\".";
    check(&in_fields("RuntimeError", message), &["5 error state-dict-module-prefix nodes.py:31"]);
}

#[test]
fn a_heading_gives_the_message_alone() {
    let unindented: String = FRAMES.lines().map(|line| format!("{}\n", line.trim())).collect();
    let failure =
        only_failure(&format!("Error occurred when executing Sharpen:\n\nno such kernel\n\n{unindented}"));
    assert_eq!((failure.span.start.line.0, failure.message.as_str()), (3, "no such kernel"));
    assert_eq!(failure.frames().len(), 3);
}

#[test]
fn the_log_below_a_report_is_the_same_failure() {
    let message = "mat1 and mat2 shapes cannot be multiplied (77x2048 and 768x320)";
    let report = in_fields("RuntimeError", message);
    let log =
        format!("{report}## Logs\nTraceback (most recent call last):\n{FRAMES}RuntimeError: {message}\n");
    assert_eq!(only_failure(&log).matched.unwrap().card.id, "matmul-shape-mismatch");
}

#[test]
fn a_heading_without_frames_is_no_report() {
    check("Error occurred when executing step 3:\nretrying with torch\ndone\n", &[]);
    let log = format!("Error occurred when executing step 3:\nthe traceback follows\n{SHAPE_ERROR}");
    check(&log, &["11 error matmul-shape-mismatch head.py:12"]);
}

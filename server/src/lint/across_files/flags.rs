//! Tests of one function that trains or validates, as its arguments say.

use crate::lint::tests::assert_marked_in_files;

/// `TEST` guards the training, `ARGUMENTS` follow the validation's data, and `MARK` is a margin.
const PROJECT: &str = "
        # engine.py
        import torch
        def run(model, batches, optimizer=None, learn=True, phase='fit'):
            for x in batches:
                loss = model(x)
                if TEST:
                    loss.backward()
        # main.py
        import torch
        from engine import run
        def train_and_evaluate():
            model = torch.nn.Sequential(torch.nn.Dropout())
            run(model, train_loader, optimizer)
            SWITCH
MARK        run(model, ARGUMENTS)
";

#[track_caller]
fn assert_validation(test: &str, arguments: &str, switch: &str, mark: &str) {
    let example = PROJECT.replace("TEST", test).replace("ARGUMENTS", arguments).replace("SWITCH", switch);
    assert_marked_in_files("validation-without-eval", &example.replace("MARK    ", &format!("{mark:>6}  ")));
}

#[test]
fn a_call_whose_arguments_rule_out_training_is_a_validation() {
    for (test, arguments) in [
        ("optimizer", "val_loader, None"),
        ("optimizer is not None", "val_loader"),
        ("not optimizer is None", "val_loader"),
        ("learn and ready", "val_loader, optimizer, learn=False"),
        ("phase != 'test'", "batches, phase='test'"),
    ] {
        assert_validation(test, arguments, "pass", "!");
        assert_validation(test, arguments, "model.eval()", "");
    }
}

#[test]
fn a_call_that_may_train_on_validation_data_is_left_alone() {
    for (test, arguments) in [
        ("optimizer", "val_loader, optimizer"),
        ("optimizer", "val_loader, **options"),
        ("optimizer is None", "val_loader"),
        ("learn", "val_loader"),
        ("learn", "val_loader, learn=adapts"),
        ("learn or adapts", "val_loader, learn=False"),
        ("(learn := adapts) and learn", "val_loader, learn=False"),
        ("phase != 'test'", "val_loader, phase=f'{stage}'"),
    ] {
        assert_validation(test, arguments, "pass", "");
    }
}

#[test]
fn the_function_that_switches_to_eval_mode_has_to_switch_back() {
    const PROJECT: &str = "
        # engine.py
        import torch
        def run(model, batches, optimizer=None):
            if optimizer is None:
     !          model.eval()
            for x in batches:
                loss = model(x)
                if optimizer is not None:
                    loss.backward()
                    optimizer.step()
        # main.py
        import torch
        from engine import run
        model = load()
        for epoch in range(9):
            run(model, train_loader, optimizer)
            run(model, val_loader)
";
    // A `train()` before the shared loop would undo the `eval()`, so there is no fix.
    assert_marked_in_files("eval-mode-never-undone", PROJECT);
    let switched = PROJECT.replace('!', " ").replace("eval()", "eval()\n            else: model.train()");
    assert_marked_in_files("eval-mode-never-undone", &switched);
}

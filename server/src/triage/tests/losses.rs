//! A training loss that goes bad without any traceback.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::base::facts::Origin;

fn run(losses: &str) -> String {
    losses.split(' ').enumerate().map(|(step, loss)| format!("step {step} loss {loss} lr 0.1\n")).collect()
}

fn trainer(steps: &[(&str, &str)]) -> String {
    let line =
        |(loss, norm): &(&str, &str)| format!("{{'loss': {loss}, 'grad_norm': {norm}, 'epoch': 0.1}}\n");
    steps.iter().map(line).collect()
}

#[track_caller]
fn advice(log: &str) -> String {
    let failure = failures(log).remove(0);
    let matched = failure.matched.unwrap();
    crate::cards::fill(&matched.card, &matched.values, &failure.facts).unwrap()
}

#[test]
fn a_loss_that_stays_bad_is_one_warning_at_its_first_step() {
    check(&run("2.3 2.1 nan nan nan nan"), &["3 warning loss-not-finite"]);
    check(&run("2.3 nan 2.1 inf inf nan"), &["4 warning loss-not-finite"]);
    check("epoch 1 loss 0.7\nepoch 2 loss nan\nepoch 3 loss nan\n", &["2 warning loss-not-finite"]);
    check(&run("2.3 nan nan nan").replace("loss ", "\x1b[1mloss\x1b[0m "), &["2 warning loss-not-finite"]);
}

#[test]
fn a_loss_that_recovers_or_has_only_just_gone_bad_is_quiet() {
    check(&run("2.3 nan nan nan nan 2.1"), &[]);
    check(&run("2.3 2.1 nan nan"), &[]);
    check(&format!("step 1 loss 2.3\n{}", "step 2 loss nan\n".repeat(8)), &[]);
    check(&format!("\r1/9 [00:01, loss=2.3]{}", "\r2/9 [00:02, loss=nan]".repeat(8)), &[]);
}

#[test]
fn metrics_settings_and_skipped_steps_are_quiet() {
    check(&"loss: 0.4\naux loss: nan\nkl loss: nan\nval loss: nan\nmask loss: nan\n".repeat(4), &[]);
    check(&"step 1 recon_loss=0.4 kl_loss=nan\nauc: nan\n".repeat(4), &[]);
    check(&"best_loss: inf\nmax_grad_norm: inf\n".repeat(8), &[]);
    check(&trainer(&[("2.3", "nan"), ("2.3", "inf"), ("2.3", "nan"), ("2.3", "nan")]), &[]);
}

#[test]
fn the_trainer_logs_nan_as_zero_and_a_finite_average() {
    let steps = trainer(&[("2.3", "1.5"), ("0.0", "nan"), ("0.0", "nan"), ("0.0", "nan")]);
    let log = format!("{steps}{{'train_runtime': 9.1, 'train_loss': 0.57}}\n  train_loss = 0.57\n");
    check(&log, &["2 warning loss-not-finite"]);
    assert!(advice(&log).contains("`logging_nan_inf_filter=False`"));
}

#[test]
fn a_zero_loss_counts_only_with_zero_gradients_and_no_convergence() {
    let zeros = trainer(&[("0.0", "0.0"); 4]);
    check(&zeros, &["1 warning loss-zero-without-gradients"]);
    check(&trainer(&[("0.0", "0.4"); 4]), &[]);
    check(&(trainer(&[("0.0002", "0.001")]) + &zeros), &[]);
    let with_rewards = zeros.replace("'epoch'", "'reward': 1.0, 'epoch'");
    check(&with_rewards, &[]);
    check(&with_rewards.repeat(5), &["1 warning loss-zero-without-gradients"]);
}

#[test]
fn the_advice_follows_what_led_up_to_it() {
    let scales: String = [4096, 256, 16, 1].map(|scale| format!("loss 2.1 loss_scale {scale}\n")).concat();
    for (log, expected) in [
        (run("nan nan nan"), "first time"),
        (run("2.3 1.9 4.5 81.25 inf nan nan"), "from 1.9 to 81.25"),
        (scales + &run("nan nan nan"), "from 4096 to 1"),
        (run("2.3 0.1 0.9 0.4 nan nan nan"), "still 0.4"),
    ] {
        let advice = advice(&log);
        assert!(advice.contains(expected), "{log}\n{advice}");
    }
}

#[test]
fn each_run_is_judged_alone() {
    let (bad, prompt) = (run("2.3 nan nan nan"), "$ python train.py\n");
    check(&format!("{bad}{prompt}{}", run("2.3 2.1")), &["2 earlier loss-not-finite"]);
    let twice = format!("{bad}{prompt}{}", run("nan nan nan"));
    check(&twice, &["2 earlier loss-not-finite", "6 warning loss-not-finite"]);
    assert!(advice(&format!("{}{prompt}{}", steps(9000), run("nan nan nan"))).contains("first time"));
}

#[test]
fn even_one_bad_step_is_evidence_for_the_crash_that_follows() {
    let step_of = |log: String| {
        let facts = failures(log).remove(0).facts;
        facts.of(Origin::Log).find(|(name, _)| *name == "bad_loss_step").and_then(|(_, step)| step.as_u64())
    };
    assert_eq!(step_of(run("2.3 2.1 nan") + SHAPE_ERROR), Some(2));
    assert_eq!(step_of(run("2.3 nan 2.1") + SHAPE_ERROR), None);
    assert_eq!(step_of(run("2.3 nan") + "$ python train.py\n" + SHAPE_ERROR), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_first_step_is_found_in_a_long_log_however_it_is_cut(
        healthy in 1..6000_usize,
        bad in 3..4000_usize,
        chunk in 50..90_000_usize,
        line_end in "\n|\r\n|\r",
    ) {
        let bad_steps = (healthy..healthy + bad).map(|step| format!("step {step} loss nan\n"));
        let log = (steps(healthy) + &bad_steps.collect::<String>()).replace('\n', &line_end);
        let whole = read(&[log.as_bytes()]);
        prop_assert_eq!(&read(&log.as_bytes().chunks(chunk).collect::<Vec<_>>()), &whole);
        let found: Vec<_> = whole.bad_losses.iter().map(|bad| (bad.span.start.offset.0, bad.is_lasting)).collect();
        prop_assert_eq!(found, [(log.find(&format!("step {healthy} ")).unwrap() as u64, true)]);
    }

    #[test]
    fn scrambled_loss_lines_never_panic(
        log in "(loss|Loss at|scale|grad_norm|tensor|grad_fn=<|step|nan|0\\.0|1e999|é|\x1b\\[|[ :=(/*\n\r]){0,200}",
    ) {
        prop_assert!(failures(&log).len() <= 1);
    }
}

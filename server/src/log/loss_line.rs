//! Reads the training loss from one line, in whatever form the program prints it.
//!
//! Free text, progress bars, dictionaries, JSON and tensors all come down to a name followed by a number.

/// Words that leave a loss the whole loss. Any other word makes it one part, such as `kl_loss`.
#[rustfmt::skip]
const NEUTRAL_WORDS: [&str; 24] = [
    "train", "training", "trn", "tr", "total", "overall", "all", "lm", "reduced", "step", "iter", "batch", "epoch",
    "avg", "average", "mean", "running", "current", "the", "with", "and", "info", "debug", "warning",
];
const EVALUATION_WORDS: [&str; 9] =
    ["val", "valid", "validation", "validating", "eval", "evaluation", "evaluating", "test", "testing"];
/// Words that make a name a setting or a statistic.
#[rustfmt::skip]
const SETTING_WORDS: [&str; 20] = [
    "scale", "scaler", "weight", "weights", "coef", "coeff", "lambda", "alpha", "ratio", "factor", "threshold",
    "best", "lowest", "min", "max", "clip", "std", "time", "tokens", "dev",
];
/// Words that may stand between a name and its number.
const FILLER_WORDS: [&str; 9] =
    ["-", "is", "to", "of", "value", "tensor", "np.float32", "np.float64", "train"];

#[derive(Debug, PartialEq)]
pub(super) struct Loss {
    pub(super) name: String,
    /// It is what is minimised, rather than one of its terms.
    pub(super) is_whole: bool,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Finite(f64),
    Bad(LossFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LossFault {
    NotANumber,
    Infinite,
    /// A loss of zero beside gradients that are not finite. This is how the transformers Trainer logs NaN.
    Hidden,
    /// The loss and the gradients are both exactly zero.
    Zero,
}

pub(super) struct LossLine {
    pub(super) loss: Option<Loss>,
    /// The factor by which mixed precision multiplies the loss.
    pub(super) scale: Option<f64>,
}

struct Token<'a> {
    /// The punctuation and space before it.
    gap: &'a str,
    text: &'a str,
}

struct Field {
    name: String,
    value: f64,
}

impl LossLine {
    pub(super) fn read(line: &str) -> Self {
        let line = line.to_ascii_lowercase();
        let tokens = tokens(&line);
        let is_scale = |name: &str| name.ends_with("scale") || name == "scaler";
        let scale = last_value(&tokens, is_scale).filter(|scale| scale.is_finite());
        let loss = if is_about_something_else(&line) { None } else { training_loss(&line, &tokens) };
        Self { loss, scale }
    }
}

/// A notice that a step was skipped or the run stopped, the Trainer's closing average, or the progress bar of Keras.
fn is_about_something_else(line: &str) -> bool {
    ["skipping", "skip th", "skip batch", "stopping training", "train_runtime", "s/step - ", "] - eta"]
        .iter()
        .any(|sign| line.contains(sign))
}

fn training_loss(line: &str, tokens: &[Token]) -> Option<Loss> {
    let mut losses = named_losses(tokens);
    if losses.is_empty() && line.contains("grad_fn=<") {
        losses.extend(unnamed_tensor(tokens));
    }
    let whole = losses.iter().position(|loss| is_whole(&loss.name));
    // NaN weights spoil every term, so one that still moves shows the others to be mere metrics.
    let moving = losses.iter().position(|loss| loss.value.is_normal());
    let spoiled = losses.iter().position(|loss| !loss.value.is_finite());
    let Field { name, value } = losses.into_iter().nth(whole.or(moving).or(spoiled).unwrap_or(0))?;
    Some(Loss { name, is_whole: whole.is_some(), state: state(value, tokens)? })
}

/// `None` for a loss of zero with no word of the gradients, which says nothing either way.
fn state(value: f64, tokens: &[Token]) -> Option<State> {
    if value.is_nan() {
        return Some(State::Bad(LossFault::NotANumber));
    }
    if value.is_infinite() {
        return Some(State::Bad(LossFault::Infinite));
    }
    if value != 0.0 {
        return Some(State::Finite(value));
    }
    let norm = last_value(tokens, |name| name.ends_with("norm") && !name.contains("param"))?;
    Some(if norm == 0.0 {
        State::Bad(LossFault::Zero)
    } else if norm.is_finite() {
        State::Finite(value)
    } else {
        State::Bad(LossFault::Hidden)
    })
}

fn named_losses(tokens: &[Token]) -> Vec<Field> {
    let mut losses = Vec::new();
    let mut is_evaluating = false;
    for (index, token) in tokens.iter().enumerate() {
        if EVALUATION_WORDS.contains(&token.text) {
            is_evaluating = true;
        } else if ["train", "training", "info"].contains(&token.text) {
            // Before a logger's level stands only its name, which may be "test".
            is_evaluating = false;
        }
        if !words(token.text).any(is_the_word_loss) {
            continue;
        }
        let name = full_name(&tokens[..index], token);
        let is_excluded = |word| EVALUATION_WORDS.contains(&word) || SETTING_WORDS.contains(&word);
        let is_for_training = !is_evaluating || name.contains("train");
        if is_for_training && !words(&name).any(is_excluded) {
            losses.extend(value_of(&tokens[index + 1..]).map(|value| Field { name, value }));
        }
    }
    losses
}

/// What `print(loss)` shows: a single number with a graph behind it.
fn unnamed_tensor(tokens: &[Token]) -> Option<Field> {
    let index = tokens.iter().position(|token| token.text == "tensor")?;
    let has_label = tokens[..index].last().is_some_and(|label| !label.text.contains(char::is_numeric));
    let content = tokens.get(index + 1)?;
    if has_label || content.gap != "(" {
        return None;
    }
    Some(Field { name: "tensor".to_owned(), value: number(content.text)? })
}

/// With the word before it, as in `policy loss`.
fn full_name(before: &[Token], name: &Token) -> String {
    let is_a_word = |token: &Token| {
        token.text.bytes().all(|byte| byte.is_ascii_alphabetic()) && number(token.text).is_none()
    };
    match before.last() {
        Some(previous) if name.gap == " " && is_a_word(previous) => {
            format!("{} {}", previous.text, name.text)
        }
        _ => name.text.to_owned(),
    }
}

fn is_whole(name: &str) -> bool {
    words(name).all(|word| word == "loss" || NEUTRAL_WORDS.contains(&word))
}

/// As in `loss`, `loss2` and `celoss`.
fn is_the_word_loss(word: &str) -> bool {
    word == "losses" || word.trim_end_matches(|letter: char| letter.is_ascii_digit()).ends_with("loss")
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['_', '/', '-', '.', ' ']).filter(|word| !word.is_empty())
}

fn last_value(tokens: &[Token], is_wanted: impl Fn(&str) -> bool) -> Option<f64> {
    let mut named = (0..tokens.len()).rev().filter(|&index| is_wanted(tokens[index].text));
    named.find_map(|index| value_of(&tokens[index + 1..]))
}

/// The number that the tokens after a name give it.
fn value_of(mut after: &[Token]) -> Option<f64> {
    // As in "loss at step 5: 0.3".
    if ["at", "after", "for", "in", "on", "per"].contains(&after.first()?.text) {
        let colon = after.iter().take(6).position(|token| token.gap.contains(':') || token.text == "is")?;
        after = &after[colon..];
    }
    let index = after.iter().position(|token| !FILLER_WORDS.contains(&token.text))?;
    let is_joined = |token: &Token| token.gap.chars().all(|mark| " \t:：=>'\"\\()[".contains(mark));
    // A traceback quotes source such as `loss = 0.5 * error`.
    let is_source = after.get(index + 1).is_some_and(|next| next.gap.contains('*'));
    if is_source || !after[..=index].iter().all(is_joined) {
        return None;
    }
    number(after[index].text)
}

fn number(text: &str) -> Option<f64> {
    let first = text.split('/').next()?.trim_end_matches('.');
    // Lightning's bar prints `nan.0`.
    first.strip_suffix(".0").unwrap_or(first).parse().ok()
}

fn tokens(mut line: &str) -> Vec<Token<'_>> {
    let is_in_token =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'/' | b'.' | b'+' | b'-');
    let mut tokens = Vec::with_capacity(line.len() / 4);
    while let Some(start) = line.bytes().position(is_in_token) {
        let (gap, rest) = line.split_at(start);
        let (text, rest) = rest.split_at(rest.bytes().take_while(|&byte| is_in_token(byte)).count());
        tokens.push(Token { gap, text });
        line = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state_of(line: &str) -> Option<State> {
        LossLine::read(line).loss.map(|loss| loss.state)
    }

    #[test]
    fn reads_every_usual_form() {
        for form in [
            "epoch 3 step 120 loss X lr 3e-4",
            "Train Epoch: 1 [640/60000 (1%)]\tLoss: X",
            "Epoch: [2][30/5005] Time 0.3 (0.4) Loss X (0.7)",
            "Loss at step 5: X",
            "The loss is X.",
            "09:10:11 - test - INFO - epoch 3 - loss - X",
            "第3轮 losses：X",
            "val loss 0.4, train loss X",
            "val_acc=0.2 loss=X aux_loss=0.1",
            "Epoch 3:  12%|█▏ | 12/100 [00:01<00:08,  9.9it/s, loss=X, acc=0.1]",
            "{'loss': X, 'grad_norm': 1.5, 'epoch': 0.02}",
            "{'loss': 'X', 'grad_norm': '1.5', 'epoch': '0.02'}",
            r#"{"step": 7, "train/loss": X, "eval/loss": 0.4}"#,
            r#"{"log":"{\"loss\": X}\n"}"#,
            "loss:  tensor(X, device='cuda:0', grad_fn=<AddBackward0>)",
            "17 tensor(X, grad_fn=<MseLossBackward0>)",
            "iteration 10/100 | lm loss: X | loss scale: 1.0 | number of skipped iterations: 0 |",
            "Loss_D: X Loss_G: X",
        ] {
            let state = |value| state_of(&form.replace('X', value));
            assert_eq!(state("2.5e-01"), Some(State::Finite(0.25)), "{form}");
            for spelling in ["nan", "NaN", "-nan", "nan.0"] {
                assert_eq!(state(spelling), Some(State::Bad(LossFault::NotANumber)), "{form}");
            }
            for spelling in ["inf", "-inf", "Infinity"] {
                assert_eq!(state(spelling), Some(State::Bad(LossFault::Infinite)), "{form}");
            }
        }
    }

    #[test]
    fn takes_nothing_else_for_the_training_loss() {
        for line in [
            "{'eval_loss': nan, 'epoch': 1.0}",
            "Validation Loss: nan",
            "Test set: Average loss: nan, Accuracy: 980/10000",
            "INFO - Validation - loss - nan",
            "best loss: inf",
            "best_loss=inf, max_loss: inf, loss_weight: nan",
            "loss inference took 3 s",
            "metrics: loss, nan, inf",
            "Loss is nan, skipping this batch",
            "    loss = 0.5 * error",
            "    total_loss = float('inf')",
            "accuracy: tensor(nan, grad_fn=<DivBackward0>)",
            "tensor([nan, nan], grad_fn=<AddBackward0>)",
            "10/10 [======] - 1s 9ms/step - loss: nan - accuracy: 0.1",
            "step 3 loss 0.0000",
        ] {
            assert_eq!(state_of(line), None, "{line}");
        }
    }

    #[test]
    fn reads_the_latest_loss_scale() {
        for (line, scale) in [
            ("OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 4, reducing to 2", 4.0),
            ("Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to 0.5", 0.5),
            ("step 3 loss 1.2 loss_scale=65536.0", 65536.0),
        ] {
            assert_eq!(LossLine::read(line).scale, Some(scale), "{line}");
        }
    }
}

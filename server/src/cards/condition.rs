//! Evaluates a card's `when`: an expression over its captures and the facts.

use minijinja::{Error, ErrorKind};

use super::card::Card;
use super::deck::Values;
use super::template::{ENVIRONMENT, variables};
use crate::base::facts::Facts;

/// A condition that cannot be worked out, as when it compares a missing fact, does not hold.
pub(super) fn holds(condition: Option<&str>, card: &Card, values: &Values, facts: &Facts) -> bool {
    condition.is_none_or(|condition| evaluate(condition, card, values, facts).unwrap_or(false))
}

/// What is wrong with the card's conditions, apart from facts that are missing here.
pub(crate) fn condition_mistakes(card: &Card, values: &Values, facts: &Facts) -> Vec<String> {
    let mut mistakes = Vec::new();
    for condition in card.conditions() {
        let Err(error) = evaluate(condition, card, values, facts) else { continue };
        if error.kind() != ErrorKind::UndefinedError && error.kind() != ErrorKind::InvalidOperation {
            let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            mistakes.push(format!("the condition {condition:?} is broken: {}{detail}", error.kind()));
        }
    }
    mistakes
}

fn evaluate(condition: &str, card: &Card, values: &Values, facts: &Facts) -> Result<bool, Error> {
    let expression = ENVIRONMENT.compile_expression(condition)?;
    Ok(expression.eval(variables(card, values, facts))?.is_true())
}

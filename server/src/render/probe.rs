//! What the probe of `run --inspect` saw at a crash, as one paragraph that suits any card.

use serde::de::DeserializeOwned;

use crate::base::facts::{Facts, Origin};
use crate::base::markdown;
use crate::log::{MemoryUse, SeenTensor};

/// Leaves a card of the greatest length its place on one screen.
const MAX_CHARACTERS: usize = 440;
const MAX_NAME_CHARACTERS: usize = 70;

/// Empty if the probe saw nothing.
pub(super) fn paragraph(facts: &Facts) -> String {
    let mut sentences = Vec::new();
    if let Some(memory) = fact::<MemoryUse>(facts, "memory") {
        sentences.push(memory_sentence(&memory));
    }
    if let (Some(module), Some(layer)) = (fact::<String>(facts, "module"), fact::<String>(facts, "layer")) {
        let kind = if layer == module { String::new() } else { format!(", {}", code(&layer)) };
        sentences.push(format!("It failed in {}{kind}.", code(&module)));
    }
    let lists = [
        ("inputs", "Its inputs"),
        ("parameters", "Its weights"),
        ("tensors", "On your line"),
        ("operands", "In the failing call"),
    ];
    for (name, label) in lists {
        if let Some(tensors) = fact::<Vec<SeenTensor>>(facts, name) {
            let described: Vec<String> = tensors.iter().take(4).map(tensor_phrase).collect();
            sentences.push(format!("{label}: {}.", described.join("; ")));
        }
    }

    let mut text = String::new();
    for sentence in sentences {
        if text.chars().count() + sentence.chars().count() <= MAX_CHARACTERS {
            text += " ";
            text += &sentence;
        }
    }
    if text.is_empty() { text } else { format!("**Inside the process:**{text}") }
}

fn memory_sentence(MemoryUse { device, weights, gradients, optimizer, rest }: &MemoryUse) -> String {
    let rest =
        rest.as_ref().map(|rest| format!(", and {} of activations and all else", markdown::escape(rest)));
    let [weights, gradients, optimizer] = [weights, gradients, optimizer].map(|size| markdown::escape(size));
    format!(
        "{} held {weights} of weights, {gradients} of gradients, {optimizer} of optimizer state{}.",
        code(device),
        rest.unwrap_or_default()
    )
}

fn tensor_phrase(tensor: &SeenTensor) -> String {
    let kind = format!("{}{} on {}", tensor.dtype, tensor.shape, tensor.device);
    let mut phrase = format!("{} is {}", code(&tensor.name), code(&kind));
    if let (Some(lowest), Some(highest)) = (&tensor.lowest, &tensor.highest) {
        phrase += &format!(", {}", code(&format!("from {lowest} to {highest}")));
    }
    phrase
}

fn code(text: &str) -> String {
    markdown::code_span(&markdown::clipped(&markdown::printable(text), MAX_NAME_CHARACTERS))
}

fn fact<Fact: DeserializeOwned>(facts: &Facts, name: &str) -> Option<Fact> {
    Fact::deserialize(facts.get(Origin::Probe, name)?).ok()
}

//! Gives a layer the input size that arrives.

use super::{Crash, Repair, the_only};
use crate::base::pattern::pattern;
use crate::python::call::Call;
use crate::python::edit::{self, Fix, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const MAX_CONSTANT_NODES: usize = 30;

/// A kind of layer, and what the message says of the one that failed.
struct Mismatch {
    /// What the names of its classes in `torch.nn` start with.
    classes: &'static [&'static str],
    /// The keyword of its first argument.
    input_size: &'static str,
    expected: i64,
    got: i64,
    /// The keyword of its second argument, and its value.
    output_size: Option<(&'static str, i64)>,
    /// The input is in the wrong layout, so the layer is right as it is.
    is_the_inputs_fault: bool,
}

pub(super) fn linear(program: &Program, crash: &Crash) -> Option<Repair> {
    let mismatch = Mismatch::new(&["Linear"], "in_features", crash)?;
    let Mismatch { expected, got, .. } = mismatch;
    let values = crash.number("rows")?.checked_mul(got)?;
    let is_an_image = [1, 3].iter().any(|channels| got.checked_pow(2) == Some(expected / channels));
    let is_unflattened = expected > got
        && values.checked_rem(expected) == Some(0)
        && (got == 1 || is_an_image || values == expected);
    let output_size = Some(("out_features", crash.number("out")?));
    resize(program, crash, &Mismatch { output_size, is_the_inputs_fault: is_unflattened, ..mismatch })
}

pub(super) fn convolution(program: &Program, crash: &Crash) -> Option<Repair> {
    let mismatch = Mismatch::new(&["Conv1d", "Conv2d", "Conv3d"], "in_channels", crash)?;
    let shape = crash.numbers("shape");
    let has_channels_elsewhere = match shape[..] {
        [_, _, last] => last == mismatch.expected,
        [_, _, _, last] => {
            last <= 4 && mismatch.expected <= 4 && (last == mismatch.expected || mismatch.got > 4)
        }
        [_, _, third, _, _] => third == mismatch.expected,
        _ => true,
    };
    let lacks_channels = mismatch.expected == 1 && shape.first() == Some(&1) && mismatch.got != 3;
    let weight = pattern!(r"weight of size \[(\d+)").captures(crash.message);
    let output_size = weight.and_then(|weight| weight[1].parse().ok()).map(|size| ("out_channels", size));
    let is_the_inputs_fault = has_channels_elsewhere || lacks_channels;
    resize(program, crash, &Mismatch { output_size, is_the_inputs_fault, ..mismatch })
}

pub(super) fn channel_norm(program: &Program, crash: &Crash) -> Option<Repair> {
    resize(program, crash, &Mismatch::new(&["BatchNorm", "InstanceNorm"], "num_features", crash)?)
}

pub(super) fn layer_norm(program: &Program, crash: &Crash) -> Option<Repair> {
    let [expected] = crash.numbers("normalized")[..] else { return None };
    let shape = crash.numbers("shape");
    let mismatch = Mismatch {
        classes: &["LayerNorm"],
        input_size: "normalized_shape",
        expected,
        got: *shape.last()?,
        output_size: None,
        is_the_inputs_fault: shape.len() > 2 && shape[1] == expected,
    };
    resize(program, crash, &mismatch)
}

pub(super) fn recurrent(program: &Program, crash: &Crash) -> Option<Repair> {
    resize(program, crash, &Mismatch::new(&["LSTM", "GRU", "RNN"], "input_size", crash)?)
}

impl Mismatch {
    fn new(classes: &'static [&'static str], input_size: &'static str, crash: &Crash) -> Option<Self> {
        let (expected, got) = (crash.number("expected")?, crash.number("got")?);
        Some(Self { classes, input_size, expected, got, output_size: None, is_the_inputs_fault: false })
    }

    /// A size that is not written out may be any.
    fn may_be(&self, layer: &Call) -> bool {
        let may_equal = |size: Option<Node>, value| size.and_then(constant).is_none_or(|size| size == value);
        self.classes.iter().any(|class| layer.name.starts_with(class))
            && may_equal(layer.argument(0, self.input_size), self.expected)
            && self.output_size.is_none_or(|(keyword, size)| may_equal(layer.argument(1, keyword), size))
    }
}

fn resize(program: &Program, crash: &Crash, mismatch: &Mismatch) -> Option<Repair> {
    if !crash.is_raised_by_torch() {
        return None;
    }
    let mut candidates = Vec::new();
    for call in program.calls_on(&crash.lines[0]) {
        let layers = layers_behind(program, call)?;
        candidates
            .extend(layers.into_iter().filter(|layer| mismatch.may_be(layer)).map(|layer| (call, layer)));
    }
    let (call, layer) = the_only(candidates)?;
    let name = call.callee.text();
    let mut repair = Repair { layer: Some((name.to_owned(), layer.node.place())), fix: None };
    let size = layer.argument(0, mismatch.input_size)?;
    if constant(size).is_some() && !mismatch.is_the_inputs_fault && !loads_weights(program, crash, layer.node)
    {
        let title = format!("Set {}={} on {name}", mismatch.input_size, mismatch.got);
        let safety = Safety::Assumes("the input's size is the intended one".to_owned());
        repair.fix = Fix::new(&title, vec![edit::replace(size, mismatch.got.to_string())], safety);
    }
    Some(repair)
}

/// The layers of `torch.nn` that a call runs. `None` if it may run one that cannot be seen.
fn layers_behind<'p, 'a>(program: &'p Program<'a>, call: &Call<'a>) -> Option<Vec<&'p Call<'a>>> {
    let is_a_plain_method = call.callee.is(Kind::Attribute) && call.callee.owning_class().is_none();
    let mut layers = Vec::new();
    for maker in program.makers(call.callee) {
        match program.call(maker) {
            Some(made) if made.is_from("torch.nn") => {
                // Those inside a `Sequential` too.
                layers.extend(program.calls_in(maker).iter().filter(|inner| inner.is_from("torch.nn")));
            }
            // The user's own module would have a frame of its own.
            Some(made) if made.class().is_some() => {}
            _ if is_a_plain_method || !call.path.is_empty() || call.definition.is_some() => {}
            _ if call.callee.is(Kind::Identifier) && program.reaching(call.callee).is_empty() => {}
            _ => return None,
        }
    }
    Some(layers)
}

/// Saved weights fit only the size that the layer has now.
fn loads_weights<'a>(program: &Program<'a>, crash: &Crash, layer: Node<'a>) -> bool {
    let loading = pattern!(
        r"^(?:load_?(?:state|from|check|ckpt|pretrain|weight|model|file|param)|from_pretrained|resume|restore)"
    );
    let files = crash.lines.iter().map(|line| line.file).chain([layer.file()]);
    let mut calls = files.flat_map(|file| program.calls_in(program.root_of(file)));
    calls.any(|call| {
        call.path == "torch.load" || loading.is_match(call.name) || call.keyword("ckpt_path").is_some()
    })
}

/// The value of whole numbers that are multiplied and added, as in `16 * 5 * 5`.
fn constant(node: Node) -> Option<i64> {
    if node.is(Kind::Number) {
        return node.text().replace('_', "").parse().ok();
    }
    if !node.is(Kind::Binary) || node.subtree().nth(MAX_CONSTANT_NODES).is_some() {
        return None;
    }
    let (left, right) = (constant(node.field(Field::Left)?)?, constant(node.field(Field::Right)?)?);
    match node.operator() {
        "*" => left.checked_mul(right),
        "+" => left.checked_add(right),
        _ => None,
    }
}

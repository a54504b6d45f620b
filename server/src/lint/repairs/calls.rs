//! Repairs that change one call.

use super::{Crash, Repair, the_only};
use crate::base::pattern::pattern;
use crate::python::call::Call;
use crate::python::edit::{self, Fix, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

pub(super) fn reshape<'a>(program: &Program<'a>, crash: &Crash) -> Option<Repair> {
    let mut views = program.calls_on(&crash.lines[0]);
    views.retain(|call| call.name == "view" && call.receiver().is_some());
    // `reshape` may copy, so what is written through it can be lost; and it takes no dtype.
    let is_written_through = |view: &&Call<'a>| {
        view.node.ancestors().any(Node::is_assigned)
            || program.call_on(view.node).is_some_and(|next| next.name.ends_with('_'))
    };
    let takes_a_dtype = |view: &&Call<'a>| view.arguments().any(|argument| program.path(argument).is_some());
    if crash.called_file.is_some() || views.iter().any(|view| is_written_through(view) || takes_a_dtype(view))
    {
        return None;
    }
    let names = views.iter().filter_map(|view| view.callee.field(Field::Attribute));
    let edits = names.map(|name| edit::replace(name, "reshape")).collect();
    Repair::of(Fix::new("Use reshape in place of view", edits, Safety::Safe))
}

pub(super) fn long_target(program: &Program, crash: &Crash) -> Option<Repair> {
    let safety = Safety::Assumes("the targets are whole class numbers".to_owned());
    convert_target(program, crash, "long", safety)
}

pub(super) fn float_target(program: &Program, crash: &Crash) -> Option<Repair> {
    convert_target(program, crash, "float", Safety::Safe)
}

fn convert_target<'a>(program: &Program<'a>, crash: &Crash, dtype: &str, safety: Safety) -> Option<Repair> {
    let is_a_loss = |call: &&Call<'a>| {
        let is_named_like_one =
            pattern!(r"(?i)loss|criterion").is_match(call.name) && call.definition.is_none();
        program.loss_name(call).is_some() || (is_named_like_one && call.argument(1, "target").is_some())
    };
    let loss = the_only(program.calls_on(&crash.lines[0]).into_iter().filter(is_a_loss))?;
    let target = loss.argument(1, "target")?;
    // Then it is the other argument that has the wrong type.
    let is_converted = program.call(target).is_some_and(|call| call.name == dtype);
    if is_converted || !crash.is_raised_by_torch() {
        return None;
    }
    Repair::of(Fix::new(
        &format!("Convert the target with .{dtype}()"),
        edit::call_on(target, &format!(".{dtype}()")),
        safety,
    ))
}

pub(super) fn detach_for_numpy(program: &Program, crash: &Crash) -> Option<Repair> {
    let mut edits = Vec::new();
    for call in program.calls_on(&crash.lines[0]).into_iter().filter(|call| call.name == "numpy") {
        let tensor = call.receiver()?;
        let lacks = |step: &&str| !tensor.text().contains(step);
        let steps: String = [".detach()", ".cpu()"].into_iter().filter(lacks).collect();
        if !steps.is_empty() {
            edits.push(edit::before(call.callee.field(Field::Attribute)?, format!("{}.", &steps[1..])));
        }
    }
    if crash.called_file.is_some() {
        return None;
    }
    Repair::of(Fix::new("Detach it and copy it to the CPU first", edits, Safety::Safe))
}

/// Moves the input where the model is called, if it is that input which reached the failing layer.
pub(super) fn move_input(program: &Program, crash: &Crash) -> Option<Repair> {
    let blames_a_cpu_input = pattern!(concat!(
        r"Input type \((?:torch\.[A-Z]|CPU)\w+\) and \w+ type \((?:torch\.cuda|CUDA|MPS|XPU)",
        r"|but got (?:mat1|input|index|indices) is on cpu|(?:cuda|mps):\d+ and cpu! \(when checking argument for argument (?:mat1|index) ",
    ));
    if !blames_a_cpu_input.is_match(crash.message) || !crash.is_raised_by_torch() {
        return None;
    }
    for line in &crash.lines {
        let function = program.statement_on(line)?.scope();
        if function.name() == "forward" {
            if makes_or_moves_tensors(program, function) {
                return None;
            }
            continue;
        }
        let call = the_only(program.calls_on(line).into_iter().filter(|call| program.is_forward(call)))?;
        let input = the_only(call.arguments()).filter(|input| input.is_reference())?;
        let model = call.callee.text();
        let edits = edit::call_on(input, &format!(".to(next({model}.parameters()).device)"));
        let safety = Safety::Assumes(format!("{} is one tensor", input.text()));
        return Repair::of(Fix::new(
            &format!("Move {} to the device of {model}", input.text()),
            edits,
            safety,
        ));
    }
    None
}

fn makes_or_moves_tensors<'a>(program: &Program<'a>, function: Node<'a>) -> bool {
    let does_so = pattern!(
        r"^(?:zeros|ones|empty|full|rand|randn|randint|arange|eye|\w*[tT]ensor|from_numpy|cpu|to|type)$"
    );
    program.calls_in(function).iter().any(|call| does_so.is_match(call.name))
}

pub(super) fn map_location(program: &Program, crash: &Crash) -> Option<Repair> {
    let load =
        the_only(program.calls_on(&crash.lines[0]).into_iter().filter(|call| call.path == "torch.load"))?;
    if load.argument(1, "map_location").is_some() || load.has_splat() {
        return None;
    }
    let edit = edit::add_keyword(load.node, r#"map_location="cpu""#)?;
    Repair::of(Fix::new("Load it onto the CPU", vec![edit], Safety::Safe))
}

/// Drops the last batch of the loader whose loop the crash is in.
pub(super) fn drop_last(program: &Program, crash: &Crash) -> Option<Repair> {
    let statements = crash.lines.iter().filter_map(|line| program.statement_on(line));
    let mut loops = statements.flat_map(Node::loops).filter(|repeat| repeat.is(Kind::For));
    let loaders = loops.find_map(|repeat| {
        let loaders = program.loaders(program.iterated(repeat)?);
        if loaders.is_empty() { None } else { Some(loaders) }
    })?;
    let loader = the_only(loaders)?;
    let has_batches_of_one = loader.argument(1, "batch_size").is_none_or(|size| size.text() == "1");
    if has_batches_of_one || loader.has_splat() || loader.keyword("drop_last").is_some() {
        return None;
    }
    let edit = edit::add_keyword(loader.node, "drop_last=True")?;
    let safety = Safety::Assumes("only the last batch has one sample".to_owned());
    Repair::of(Fix::new("Drop the last, incomplete batch", vec![edit], safety))
}

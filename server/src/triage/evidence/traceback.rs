//! What a traceback shows: who raised, who called, whose code it is and what it was doing.

use std::collections::BTreeSet;

use super::installation::add_installation;
use super::place::{Home, Place};
use super::tables::{Application, Sign, tables};
use crate::base::facts::{Facts, Origin, Origin::Frames};
use crate::base::pattern::pattern;
use crate::cards::{Kinship, ecosystem};
use crate::log::{Chaining, Event, Frame, Message};

/// The facts named `frames.*`, for one message of the event.
pub(in crate::triage) fn frame_facts(event: &Event, message: &Message) -> Facts {
    let mut facts = Facts::default();
    let stack = stack(event, message);
    let Some(innermost) = stack.last() else { return facts };
    facts.set(Frames, "package", innermost.package());
    facts.set(Frames, "raising_line", non_empty(&innermost.frame.code));
    facts.set(Frames, "packages", stack.iter().filter_map(Place::package).collect::<BTreeSet<_>>());
    facts.set(Frames, "functions", stack.iter().map(Place::function).collect::<BTreeSet<_>>());
    facts.set(Frames, "windows", stack.iter().any(|place| place.frame.path.contains('\\')));
    facts.set(Frames, "phase", phase(&stack));
    facts.set(Frames, "framework", innermost_sign(&stack, &tables().frameworks).map(|sign| &sign.name));
    facts.set(Frames, "parallelism", parallelism(&stack));
    facts.set(Frames, "shadowing", shadowing_file(&stack));
    let actors: Vec<&Place> =
        stack.iter().filter(|place| !place.is_foundation() && !place.is_a_wrapper()).collect();
    add_libraries(&actors, &mut facts);
    add_model(&stack, &mut facts);
    add_installation(stack.iter().map(|place| place.frame.path.as_str()), &mut facts);

    let is_running = |application: &&Application| stack.iter().any(|place| place.is_part_of(application));
    let application = tables().applications.iter().find(is_running);
    facts.set(Frames, "owner", actors.last().map(|actor| owner(actor, application)));
    facts.set(Frames, "uses_pytorch", application.is_some() || stack.iter().any(uses_pytorch));
    match application {
        Some(application) => add_application(&stack, application, &mut facts),
        None => add_users_line(&stack, &mut facts),
    }
    facts
}

/// Outermost first. What a worker raised goes on from the frames of the process that passed it on.
fn stack<'a>(event: &'a Event, message: &'a Message) -> Vec<Place<'a>> {
    let index = event.chain.iter().position(|other| std::ptr::eq(other, message));
    let (so_far, later) = event.chain.split_at(index.map_or(event.chain.len(), |index| index + 1));
    let mut frames: Vec<&Frame> = Vec::new();
    for other in so_far {
        if other.chaining != Chaining::Original {
            frames.clear();
        }
        frames.extend(&other.frames);
    }
    for handler in later {
        let Some(callers) = frames.first().and_then(|catcher| callers_of(catcher, handler)) else { break };
        frames.splice(..0, callers);
    }
    frames.into_iter().map(Place::of).collect()
}

/// A caught exception's traceback starts at the function that caught it. Only the exception that was raised
/// there in turn shows who had called that function.
fn callers_of<'a>(catcher: &Frame, handler: &'a Message) -> Option<&'a [Frame]> {
    if handler.chaining == Chaining::Original {
        return None;
    }
    let is_the_catcher = |frame: &Frame| frame.path == catcher.path && frame.function == catcher.function;
    Some(&handler.frames[..handler.frames.iter().rposition(is_the_catcher)?])
}

/// `actors` are the frames that do more than pass a call on.
fn add_libraries(actors: &[&Place], facts: &mut Facts) {
    let Some(innermost) = actors.last() else { return };
    facts.set(Frames, "calling_line", non_empty(&innermost.frame.code));
    let Some(library) = innermost.package() else { return };
    facts.set(Frames, "library", library);
    let caller = actors.iter().rfind(|place| place.package() != Some(library));
    facts.set(Frames, "caller", caller.and_then(|place| place.package()));
}

fn uses_pytorch(place: &Place) -> bool {
    match &place.home {
        Home::Package(name) => is_of_pytorch(name),
        Home::RemoteCode(_) => true,
        Home::Python | Home::Project => false,
    }
}

fn is_of_pytorch(package: &str) -> bool {
    matches!(ecosystem().kinship(package), Some(Kinship::GpuStack | Kinship::BuiltOnPyTorch))
}

fn add_model(stack: &[Place], facts: &mut Facts) {
    let architecture = pattern!(
        r"/(?:transformers/models|diffusers/pipelines)/(\w+)/(?:modeling|pipeline)_|/(?:torchvision|timm)/models/(?:\w+/)?([a-z]\w*)\.py"
    );
    for place in stack {
        match &place.home {
            Home::RemoteCode(model) => facts.set(Frames, "remote_code", non_empty(model).or(Some("model"))),
            Home::Package(_) if place.path.contains("/models/") || place.path.contains("/pipelines/") => {
                let found = architecture.captures(&place.path);
                let name = found.and_then(|found| found.get(1).or(found.get(2)));
                facts.set(
                    Frames,
                    "pretrained",
                    name.map(|name| name.as_str()).filter(|&name| name != "auto"),
                );
            }
            _ => {}
        }
    }
}

fn owner(place: &Place, application: Option<&Application>) -> &'static str {
    match place.home {
        Home::RemoteCode(_) => "remote_code",
        Home::Project if application.is_some() => "application",
        Home::Project => "user",
        Home::Package(_) | Home::Python => "library",
    }
}

fn add_application(stack: &[Place], application: &Application, facts: &mut Facts) {
    application.describe(Frames, facts);
    application.describe(Origin::Log, facts);
    let Some(folder) = &application.extensions else { return };
    let mut own_files = stack.iter().rev().filter(|place| place.home == Home::Project);
    facts.set(Frames, "extension", own_files.find_map(|place| place.folder_in(folder)));
}

fn add_users_line(stack: &[Place], facts: &mut Facts) {
    let Some(place) = stack.iter().rfind(|place| place.home == Home::Project) else { return };
    facts.set(Frames, "path", &place.path);
    facts.set(Frames, "file", place.file_name());
    facts.set(Frames, "function", non_empty(place.function()));
    if let Some(code) = non_empty(&place.frame.code) {
        facts.set(Frames, "line", code);
        facts.set(Frames, "names", names(code));
        let calls: Vec<_> =
            pattern!(r"([A-Za-z_][\w.]*)\(([A-Za-z_][\w.]*)[,)]").captures_iter(code).collect();
        if let [only_call] = calls.as_slice() {
            facts.set(Frames, "callee", &only_call[1]);
            facts.set(Frames, "argument", &only_call[2]);
        }
    }
}

/// The names on a line of code, in order, each with its attributes: `self.fc`, `x`.
fn names(code: &str) -> Vec<&str> {
    let word = pattern!(r#""[^"]*"|'[^']*'|#.*|[.\w]+"#);
    let words = word.find_iter(code).map(|found| found.as_str());
    words.filter(|word| word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')).collect()
}

fn phase(stack: &[Place]) -> Option<&'static str> {
    let phases = &tables().phases;
    let Some(inner) = innermost_sign(stack, phases) else {
        let code = &stack.last()?.frame.code;
        let is_importing = stack.iter().any(|place| imported_module(&place.frame.code).is_some());
        return (is_importing || code.starts_with("from .")).then_some("import");
    };
    let is_around =
        |outer: &&Sign| inner.within.contains(&outer.name) && stack.iter().any(|place| place.shows(outer));
    Some(&phases.iter().find(is_around).unwrap_or(inner).name)
}

fn parallelism(stack: &[Place]) -> Option<&'static str> {
    let shown = tables().parallelisms.iter().find(|sign| stack.iter().any(|place| place.shows(sign)));
    Some(&shown?.name)
}

fn innermost_sign(stack: &[Place], signs: &'static [Sign]) -> Option<&'static Sign> {
    stack.iter().rev().find_map(|place| signs.iter().find(|sign| place.shows(sign)))
}

/// A file of the project that Python loaded in place of the package of the same name.
fn shadowing_file<'a>(stack: &'a [Place]) -> Option<&'a str> {
    stack.windows(2).find_map(|pair| {
        let (importer, loaded) = (&pair[0], &pair[1]);
        let module = imported_module(&importer.frame.code)?;
        let is_that_module =
            loaded.home == Home::Project && loaded.file_name().strip_suffix(".py") == Some(module);
        // A project's own `torch_utils.py` is no package.
        let is_a_known_name = is_of_pytorch(module) && !module.contains("torch_");
        let meant_a_package =
            importer.home != Home::Project || importer.path == loaded.path || is_a_known_name;
        (is_that_module && meant_a_package).then(|| loaded.file_name())
    })
}

/// The top-level module that an `import` or `from` statement names.
fn imported_module(code: &str) -> Option<&str> {
    let rest = code.strip_prefix("import ").or_else(|| code.strip_prefix("from "))?;
    non_empty(rest.split([' ', '.', ',']).next()?)
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

//! The functions through which a template reads versions and prints install commands.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Kwargs, Object, ObjectRepr, Rest, ValueOrKwargs, from_args};
use minijinja::{Error, ErrorKind, State, Value};
use pep440_rs::Version;

use super::choice::Wish;
use super::command::Installer;
use super::recipe::{Companion, Recipe};
use super::setup::{self, Setup};
use super::{COMPANIONS, releases};
use crate::cards::ecosystem;

/// Compiles the package anew against the installed torch, and touches nothing else.
const REBUILD: [&str; 4] = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation"];
const MAX_LIST_ITEMS: usize = 50;

/// Text that is printed as it is, because nothing in it can have come from a log unchecked.
#[derive(Debug)]
pub(in crate::cards) struct Verbatim(String);

pub(in crate::cards) fn functions() -> [(&'static str, Value); 6] {
    [
        ("python_for", Value::from_function(python_for)),
        ("torch_supports_gpu", Value::from_function(torch_supports_gpu)),
        ("version", Value::from_function(version)),
        ("install", Value::from_function(install)),
        ("uninstall", Value::from_function(uninstall)),
        ("install_torch", Value::from_function(install_torch)),
    ]
}

fn version(state: &State, package: &str) -> Value {
    let by_import_name = || setup::installed_version(state, ecosystem().distribution(package));
    setup::installed_version(state, package).or_else(by_import_name).map_or(Value::UNDEFINED, Value::from)
}

/// The Pythons for which a requirement such as `torch==2.1.0` has wheels.
fn python_for(requirement: &str) -> Option<String> {
    let torch: Version = requirement.strip_prefix("torch==")?.parse().ok()?;
    Some(releases().release_of(&torch)?.python.to_string().replace(' ', ""))
}

/// Undefined unless both the build and the GPU are known.
fn torch_supports_gpu(state: &State) -> Value {
    if setup::fact(state, "architectures").is_some() {
        return Value::from(setup::fact(state, "unsupported_gpu").is_none());
    }
    let Setup { torch: Some(torch), build: Some(build), gpus, .. } = Setup::read(state) else {
        return Value::UNDEFINED;
    };
    if gpus.is_empty() || releases().kernels(&build, &torch).is_empty() {
        return Value::UNDEFINED;
    }
    Value::from(gpus.iter().all(|&gpu| releases().supports(&build, &torch, gpu)))
}

fn install(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (requirements, options): (&[Value], Kwargs) = from_args(&arguments)?;
    let mut arguments = Vec::new();
    if is_set(&options, "upgrade")? {
        arguments.push("--upgrade".to_owned());
    }
    if is_set(&options, "rebuild")? {
        arguments.extend(REBUILD.map(str::to_owned));
    }
    options.assert_all_used()?;
    arguments.extend(words(requirements));
    Ok(Value::from_object(Verbatim(Installer::read(state).install(&arguments))))
}

fn uninstall(state: &State, names: &[Value]) -> Value {
    Value::from_object(Verbatim(Installer::read(state).uninstall(&words(names))))
}

fn install_torch(state: &State, options: Kwargs) -> Result<Value, Error> {
    let mut setup = Setup::read(state);
    let mut wish = Wish {
        at_least: version_option(&options, "at_least")?,
        below: version_option(&options, "below")?,
        keep: is_set(&options, "keep")?,
        build: option(&options, "build")?.map(|build| build.to_string()),
    };
    if let Some(gpu) = option(&options, "capability")?.as_ref().and_then(setup::capability) {
        setup.gpus = vec![gpu];
        wish.build.get_or_insert_with(|| "cuda".to_owned());
    }
    if let Some(cuda) = option(&options, "driver_cuda")? {
        setup.driver_cuda = setup::major_of(&cuda.to_string());
    }
    let mut also = words(option(&options, "also")?.as_slice());
    let copies = option(&options, "remove")?.and_then(|copies| copies.as_usize());
    let copies_to_remove = copies.unwrap_or(0).min(MAX_LIST_ITEMS);
    options.assert_all_used()?;

    let companions = companions(state, &also);
    let is_a_companion = |name: &str| companions.iter().any(|companion| companion.name == name);
    also.retain(|name| !is_a_companion(name));
    let may_have_torchaudio = !is_a_companion("torchaudio") && !knows_every_package(state);
    let installer = Installer::read(state);
    let recipe = Recipe { setup, wish, installer, companions, may_have_torchaudio, also, copies_to_remove };
    Ok(Value::from_object(Verbatim(recipe.markdown())))
}

/// Those that are installed, asked for or likely.
fn companions(state: &State, also: &[String]) -> Vec<Companion> {
    let mut companions = Vec::new();
    for name in COMPANIONS.into_iter().chain(["torchcodec"]) {
        let installed: Option<Version> =
            setup::installed_version(state, name).and_then(|text| text.parse().ok());
        // Most people have torchvision, and applications such as ComfyUI need torchaudio too.
        let is_likely =
            name == "torchvision" || (name == "torchaudio" && setup::fact(state, "application").is_some());
        if installed.is_some()
            || (is_likely && !knows_every_package(state))
            || also.iter().any(|other| other == name)
        {
            let fits = installed.is_some() && is_known_to_fit(state, name);
            let installed = installed.map(Version::without_local);
            companions.push(Companion { name: name.to_owned(), installed, fits });
        }
    }
    companions
}

fn is_known_to_fit(state: &State, companion: &str) -> bool {
    let Some(mismatches) = setup::fact(state, "mismatched_companions") else { return false };
    let mut packages =
        mismatches.try_iter().into_iter().flatten().filter_map(|one| setup::field(&one, "package"));
    packages.all(|package| package.as_str() != Some(companion))
}

fn knows_every_package(state: &State) -> bool {
    let lists_packages =
        |origin| state.lookup(origin).and_then(|facts| setup::field(&facts, "packages")).is_some();
    lists_packages("environment") || lists_packages("run_files")
}

/// A list stands for its items.
fn words(values: &[Value]) -> Vec<String> {
    let mut words = Vec::new();
    for value in values {
        match value.as_object().and_then(|list| list.try_iter()) {
            Some(items) => words.extend(items.take(MAX_LIST_ITEMS).map(|item| item.to_string())),
            None => words.push(value.to_string()),
        }
    }
    words
}

/// An option may be given a capture or a fact that is missing, and then counts as left out.
fn option(options: &Kwargs, name: &str) -> Result<Option<Value>, Error> {
    let value: Option<Value> = options.get(name)?;
    Ok(value.filter(|value| !value.is_undefined() && !value.is_none()))
}

fn is_set(options: &Kwargs, name: &str) -> Result<bool, Error> {
    Ok(option(options, name)?.is_some_and(|value| value.is_true()))
}

fn version_option(options: &Kwargs, name: &str) -> Result<Option<Version>, Error> {
    let Some(value) = option(options, name)? else { return Ok(None) };
    let invalid = |_| Error::new(ErrorKind::InvalidOperation, format!("{name} is no version"));
    value.to_string().parse().map(Some).map_err(invalid)
}

impl Object for Verbatim {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

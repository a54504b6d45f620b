//! Chooses the release and build of PyTorch that a reader should install.

use std::cmp::Reverse;

use pep440_rs::Version;

use super::setup::Setup;
use super::table::{Release, Versions};
use super::{Build, Platform, releases};

/// What a card asks for.
#[derive(Clone, Default)]
pub(super) struct Wish {
    pub(super) at_least: Option<Version>,
    pub(super) below: Option<Version>,
    /// Stay as near to the installed release as will work, rather than take the newest.
    pub(super) keep: bool,
    /// A family such as `cuda`, or one build such as `cu121`. By default, the installed build's family.
    pub(super) build: Option<String>,
}

pub(super) struct Choice {
    pub(super) release: &'static Release,
    pub(super) versions: &'static Versions,
    pub(super) build: Build,
}

/// How far a release is from what the reader should have. Less is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Distance<'a> {
    Installed,
    /// The nearest later release, at its last patch.
    Later(&'a Version, Reverse<&'a Version>),
    NewestFirst(Reverse<&'a Version>),
}

/// `None` if no build in the table satisfies both.
pub(super) fn choose(setup: &Setup, wish: &Wish) -> Option<Choice> {
    let mut fitting = Vec::new();
    for release in &releases().releases {
        for versions in &release.versions {
            let builds = builds_of(release, versions, setup).into_iter();
            let choices = builds.map(|build| Choice { release, versions, build });
            fitting.extend(choices.filter(|choice| choice.is_wished(setup, wish) && choice.runs_on(setup)));
        }
    }
    fitting.into_iter().min_by_key(|choice| {
        let is_another_build = setup.build.as_ref() != Some(&choice.build);
        let is_not_on_pypi = choice.build != choice.release.pypi;
        (choice.is_a_gamble(setup), choice.distance(setup, wish), is_another_build, is_not_on_pypi)
    })
}

/// The installed build exists, whether or not the table lists it.
fn builds_of(release: &Release, versions: &Versions, setup: &Setup) -> Vec<Build> {
    let mut builds = vec![Build::cpu()];
    if setup.platform == Some(Platform::Macos) {
        return builds;
    }
    builds.extend(release.builds.iter().cloned());
    if setup.torch.as_ref() == Some(&versions.torch) {
        builds.extend(setup.build.clone());
    }
    builds
}

impl Choice {
    pub(super) fn is_installed(&self, setup: &Setup) -> bool {
        setup.torch.as_ref() == Some(&self.versions.torch) && setup.build.as_ref() == Some(&self.build)
    }

    fn is_wished(&self, setup: &Setup, wish: &Wish) -> bool {
        let torch = &self.versions.torch;
        let is_an_upgrade = setup.torch.as_ref().is_none_or(|installed| torch > installed);
        let needs_an_upgrade = !wish.keep && wish.below.is_none();
        let is_in_range = wish.at_least.as_ref().is_none_or(|least| torch >= least)
            && wish.below.as_ref().is_none_or(|limit| torch < limit)
            && (is_an_upgrade || !needs_an_upgrade);
        let installed_family = setup.build.as_ref().map(Build::family);
        let wished = wish.build.as_deref().or(installed_family).unwrap_or("cuda");
        let is_the_build = wished == self.build.family() || wished == self.build.to_string();
        is_in_range && (is_the_build || setup.platform == Some(Platform::Macos))
    }

    fn runs_on(&self, setup: &Setup) -> bool {
        let torch = &self.versions.torch;
        let is_an_intel_mac = setup.platform == Some(Platform::Macos) && setup.is_arm == Some(false);
        if is_an_intel_mac && *torch > releases().last_for_intel_macs {
            return false;
        }
        if setup.python.as_ref().is_some_and(|python| !self.release.python.contains(&python.only_release())) {
            return false;
        }
        let Some(cuda) = self.build.cuda_major() else { return true };
        setup.driver_cuda.is_none_or(|newest| cuda <= newest)
            && setup.gpus.iter().all(|&gpu| releases().supports(&self.build, torch, gpu))
    }

    /// Whether it could fail on an unknown driver or GPU on which the installed build works.
    pub(super) fn is_a_gamble(&self, setup: &Setup) -> bool {
        let (Some(installed), Some(torch)) = (&setup.build, &setup.torch) else { return true };
        if installed.cuda_major().is_none() {
            return true;
        }
        let needs_a_newer_driver = self.build.cuda_major() > installed.cuda_major();
        let newest_kernels = releases().kernels(&self.build, &self.versions.torch).last();
        let drops_new_gpus = newest_kernels < releases().kernels(installed, torch).last();
        (setup.driver_cuda.is_none() && needs_a_newer_driver) || (setup.gpus.is_empty() && drops_new_gpus)
    }

    fn distance(&self, setup: &Setup, wish: &Wish) -> Distance<'static> {
        let torch = &self.versions.torch;
        match &setup.torch {
            Some(installed) if wish.keep && installed == torch => Distance::Installed,
            Some(installed) if wish.keep && installed < torch => {
                Distance::Later(&self.release.versions[0].torch, Reverse(torch))
            }
            _ => Distance::NewestFirst(Reverse(torch)),
        }
    }
}

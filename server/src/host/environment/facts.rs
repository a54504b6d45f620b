//! An environment as the `environment.*` facts that cards read.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::Version;

use super::{Environment, Gpus, conflicts, copies, mismatches, toolkit, torch};
use crate::base::facts::{Facts, Origin};
use crate::cards::{Build, COMPANIONS, Platform, releases};

const ORIGIN: Origin = Origin::Environment;

impl Environment {
    /// What its files tell.
    pub(crate) fn facts(&self) -> Facts {
        let mut facts = Facts::default();
        self.describe_python(&mut facts);
        self.describe_torch(&mut facts);
        self.describe_faults(&mut facts);
        facts
    }

    pub(crate) fn gpu_facts(&self, gpus: &Gpus) -> Facts {
        let mut facts = Facts::default();
        facts.set(ORIGIN, "driver", &gpus.driver);
        facts.set(ORIGIN, "gpu_trouble", &gpus.trouble);
        if gpus.trouble.is_none() {
            facts.set(ORIGIN, "gpu_count", gpus.list.len());
        }
        let Some(best) = gpus.list.iter().rev().max_by_key(|gpu| gpu.capability) else { return facts };
        facts.set(ORIGIN, "gpus", &gpus.list);
        facts.set(ORIGIN, "gpu", &best.name);
        facts.set(ORIGIN, "capability", best.capability);
        facts.set(ORIGIN, "gpu_memory", best.memory);
        facts.set(ORIGIN, "forward_compatibility", toolkit::has_forward_compatibility().then_some(true));

        let architectures = self.torch.as_ref().map(torch::Torch::architectures).unwrap_or_default();
        if best.capability.is_some() && !architectures.is_empty() {
            let lacks_kernels = |capability| !torch::runs_on(&architectures, capability);
            let unsupported = gpus.list.iter().find(|gpu| gpu.capability.is_some_and(lacks_kernels));
            facts.set(ORIGIN, "unsupported_gpu", unsupported);
            facts.set(ORIGIN, "architectures", architectures);
        }
        facts
    }

    /// Runs `nvcc --version`.
    pub(crate) fn toolkit_facts(&self) -> Facts {
        let mut facts = Facts::default();
        if let Some(toolkit) = toolkit::find(self) {
            facts.set(ORIGIN, "nvcc", toolkit.version);
            facts.set(ORIGIN, "nvcc_path", toolkit.nvcc);
        }
        facts
    }

    fn describe_python(&self, facts: &mut Facts) {
        let version_by_name = |name: &String| Some((name.clone(), self.version_of(name)?.to_string()));
        let mut names: Vec<String> = self.packages.iter().map(|package| package.name.clone()).collect();
        names.push("torch".to_owned());
        facts.set(ORIGIN, "packages", names.iter().filter_map(version_by_name).collect::<BTreeMap<_, _>>());
        facts.set(ORIGIN, "path", &self.layout.root);
        facts.set(ORIGIN, "kind", self.layout.kind);
        facts.set(ORIGIN, "active", self.layout.is_active);
        facts.set(ORIGIN, "interpreter", self.layout.interpreter());
        facts.set(ORIGIN, "installer", self.installer());
        facts.set(ORIGIN, "python", self.python());
        facts.set(ORIGIN, "platform", self.platform());
        facts.set(ORIGIN, "machine", self.machine());
        if let Some(conda) = &self.conda {
            facts.set(ORIGIN, "conda", conda.program());
            facts.set(ORIGIN, "conda_channel", conda.channel());
            facts.set(ORIGIN, "conda_packages", conda.own_packages(&self.packages));
        }
    }

    fn describe_torch(&self, facts: &mut Facts) {
        let Some(torch) = &self.torch else { return };
        let build = torch.build.as_ref();
        facts.set(ORIGIN, "torch_path", &torch.folder);
        facts.set(ORIGIN, "build", build);
        facts.set(ORIGIN, "cuda", build.and_then(Build::cuda));
        let least_driver = build.and_then(|build| releases().least_driver(build));
        facts.set(ORIGIN, "least_driver", least_driver.map(|driver| driver.to_string()));
        facts.set(ORIGIN, "first_torch_for_numpy_2", releases().first_for_numpy_2(self.platform()));
        let is_unlisted = releases().is_newer_than_all(&torch.version);
        facts.set(ORIGIN, "newer_than_table", is_unlisted.then_some(&releases().date));
    }

    /// Each fault is told once, under the heading whose repair is the most exact.
    fn describe_faults(&self, facts: &mut Facts) {
        let mut conflicts = conflicts::conflicts(self);
        let companions = mismatches::companions(self, &conflicts);
        conflicts
            .retain(|conflict| !companions.iter().any(|companion| companion.package == conflict.package));
        let mut extensions = mismatches::extensions(self);
        extensions.retain(|extension| {
            !conflicts
                .iter()
                .any(|conflict| conflict.package == extension.package && conflict.required == "torch")
        });
        let repair: BTreeSet<&String> = conflicts.iter().flat_map(|conflict| &conflict.repair).collect();
        facts.set(ORIGIN, "repair", repair);
        facts.set(ORIGIN, "conflicts", conflicts);
        facts.set(ORIGIN, "mismatched_companions", companions);
        facts.set(ORIGIN, "mismatched_extensions", extensions);
        facts.set(ORIGIN, "other_torch", copies::other_torch(self));
    }

    /// For torch and its companions, with the build that only their `version.py` may name.
    pub(super) fn version_of(&self, name: &str) -> Option<Version> {
        if name == "torch" {
            return self.torch.as_ref().map(|torch| torch.version.clone());
        }
        let package = self.packages.get(name)?;
        let stated =
            if COMPANIONS.contains(&name) { torch::version_in(&package.site().join(name)) } else { None };
        Some(stated.unwrap_or_else(|| package.version.clone()))
    }

    pub(super) fn is_from_conda(&self, name: &str) -> bool {
        let installer = self.packages.get(name).and_then(|package| package.installer());
        let is_on_record = self.conda.as_ref().is_some_and(|conda| conda.version_of(name).is_some());
        installer.map_or(is_on_record, |installer| installer.starts_with("conda"))
    }

    pub(super) fn python(&self) -> Option<Version> {
        let on_record = self.conda.as_ref().and_then(|conda| conda.version_of("python")?.parse().ok());
        on_record.or_else(|| self.layout.python.clone())
    }

    pub(super) fn platform(&self) -> Platform {
        match self.torch_wheel() {
            Some(wheel) if wheel.starts_with("macosx") => Platform::Macos,
            Some(wheel) if wheel.starts_with("win") => Platform::Windows,
            _ => self.layout.platform,
        }
    }

    /// As `platform.machine()` names it. torch's wheel knows better than this program, under Rosetta.
    pub(super) fn machine(&self) -> &'static str {
        let built_for = self.torch_wheel().unwrap_or_else(|| std::env::consts::ARCH.to_owned());
        let is_arm = built_for.ends_with("aarch64") || built_for.ends_with("arm64");
        match (self.platform(), is_arm) {
            (Platform::Linux, true) => "aarch64",
            (Platform::Macos, true) => "arm64",
            (Platform::Windows, true) => "ARM64",
            (Platform::Windows, false) => "AMD64",
            (Platform::Linux | Platform::Macos, false) => "x86_64",
        }
    }

    fn torch_wheel(&self) -> Option<String> {
        self.packages.get("torch")?.wheel_platform()
    }

    /// The tool that installed torch, or else the one that made the environment.
    fn installer(&self) -> &'static str {
        let of_torch = self.packages.get("torch").and_then(|torch| torch.installer());
        let is_without_pip = self.layout.is_made_by_uv && self.packages.get("pip").is_none();
        if is_without_pip || of_torch.as_deref() == Some("uv") {
            "uv"
        } else if self.is_from_conda("torch") {
            "conda"
        } else {
            "pip"
        }
    }
}

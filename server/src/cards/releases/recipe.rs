//! Words the installation of PyTorch: a block of commands, then what the reader must check for themselves.

use pep440_rs::Version;

use super::choice::{Choice, Wish, choose};
use super::command::{Installer, conda_spec};
use super::setup::Setup;
use super::{Build, Capability, Platform, releases};

const SELECTOR: &str = "[PyTorch's selector](https://pytorch.org/get-started/locally/)";
/// Packages that hold a conda environment to CPU builds.
const CONDA_CPU_LOCKS: [&str; 2] = ["cpuonly", "pytorch-cpu"];

pub(super) struct Recipe {
    pub(super) setup: Setup,
    pub(super) wish: Wish,
    pub(super) installer: Installer,
    /// Of torchvision, torchaudio and torchcodec, those to install with torch.
    pub(super) companions: Vec<Companion>,
    /// It is not among the companions, and no list of packages rules it out.
    pub(super) may_have_torchaudio: bool,
    /// Further requirements.
    pub(super) also: Vec<String>,
    /// How many copies of torch to uninstall first.
    pub(super) copies_to_remove: usize,
}

pub(super) struct Companion {
    pub(super) name: String,
    pub(super) installed: Option<Version>,
    /// It is installed, and known to suit the installed torch.
    pub(super) fits: bool,
}

impl Recipe {
    pub(super) fn markdown(&self) -> String {
        if let Some(torch) = self.setup.torch.as_ref().filter(|torch| releases().is_newer_than_all(torch)) {
            return beyond_the_table(&format!("PyTorch {torch}"));
        }
        match choose(&self.setup, &self.wish) {
            Some(choice) => self.commands_and_cautions(&choice),
            None => self.obstacle(),
        }
    }

    fn commands_and_cautions(&self, choice: &Choice) -> String {
        let commands = self.commands(choice).join("\n");
        let cautions = self.cautions(choice).join(" ");
        format!("```sh\n{commands}\n```\n\n{cautions}").trim_end().to_owned()
    }

    fn commands(&self, choice: &Choice) -> Vec<String> {
        let mut commands = Vec::new();
        let stays_with_conda = self.stays_with_conda(choice);
        let mut to_remove: Vec<&str> = Vec::new();
        if !choice.build.is_cpu() {
            to_remove.extend(CONDA_CPU_LOCKS);
        }
        if !stays_with_conda {
            to_remove.push("torch");
            to_remove.extend(self.companions.iter().map(|companion| companion.name.as_str()));
        }
        to_remove.retain(|name| self.installer.is_from_conda(name));
        if !to_remove.is_empty() {
            commands.push(
                self.installer.uninstall(&to_remove.into_iter().map(str::to_owned).collect::<Vec<_>>()),
            );
        }
        for _ in 0..self.copies_to_remove {
            commands.push(self.installer.pip_uninstall(&["torch".to_owned()]));
        }
        commands.push(if stays_with_conda {
            self.installer.conda("install", &self.conda_specs(choice))
        } else if self.setup.torch.is_some() {
            self.installer.pip("install", &self.pinned(choice))
        } else {
            self.installer.pip("install", &self.unpinned(choice))
        });
        commands
    }

    fn stays_with_conda(&self, choice: &Choice) -> bool {
        self.installer.has_torch_from_conda_forge()
            && self.copies_to_remove == 0
            && ["cpu", "cuda"].contains(&choice.build.family())
    }

    /// conda-forge has releases and builds of its own, so its solver chooses. It does not know the GPU.
    fn conda_specs(&self, choice: &Choice) -> Vec<String> {
        let build = format!("{}*", choice.build.family());
        let has_bounds = self.wish.at_least.is_some() || self.wish.below.is_some();
        let is_free = self.wish.keep && !has_bounds;
        let release = if is_free { "*".to_owned() } else { choice.versions.torch.to_string() };
        let mut specs = vec![format!("pytorch={release}={build}")];
        for companion in &self.companions {
            specs.push(format!("{}=*={build}", companion.name));
        }
        if let (Some(cuda), Some(major)) = (choice.build.cuda(), choice.build.cuda_major()) {
            specs.push(format!("cuda-version>={cuda},<{}", major + 1));
        }
        specs.extend(self.also.iter().map(|requirement| conda_spec(requirement)));
        specs
    }

    /// Exact versions with their build replace what is wrong and nothing else, where
    /// `--force-reinstall` would also upgrade NumPy and every other dependency.
    fn pinned(&self, choice: &Choice) -> Vec<String> {
        let mut pins = vec![("torch", &choice.versions.torch)];
        // To pip, 2.6.0+cpu satisfies ==2.6.0, so only a version with its build can replace it.
        let mut replaces_a_build =
            self.setup.torch.as_ref() == Some(&choice.versions.torch) && !choice.is_installed(&self.setup);
        let mut others = Vec::new();
        let torch_stays = choice.is_installed(&self.setup) && self.copies_to_remove == 0;
        for companion in self.companions.iter().filter(|companion| !(companion.fits && torch_stays)) {
            if let Some(version) = releases().paired(&companion.name, choice.versions, &choice.build) {
                replaces_a_build |= companion.installed.as_ref() == Some(version);
                pins.push((&companion.name, version));
            } else if let Some(range) = &choice.release.torchcodec {
                others.push(format!("{}{range}", companion.name).replace(' ', ""));
            }
        }
        others.extend(self.also.iter().cloned());

        let is_mac = self.setup.platform == Some(Platform::Macos);
        let uses_pypi = is_mac || (self.is_on_pypi(choice) && !replaces_a_build);
        let mut arguments = Vec::new();
        // Wheels for ARM do not all name their build.
        let names_builds = !uses_pypi && self.setup.is_arm != Some(true);
        if replaces_a_build && !names_builds {
            arguments.push("--force-reinstall".to_owned());
        }
        for (name, version) in pins {
            let is_in_place = name == "torch" && choice.is_installed(&self.setup);
            let build =
                if names_builds && !is_in_place { format!("+{}", choice.build) } else { String::new() };
            arguments.push(format!("{name}=={version}{build}"));
        }
        let option = if others.is_empty() { "--index-url" } else { "--extra-index-url" };
        arguments.extend(others);
        if !uses_pypi {
            arguments.extend([option.to_owned(), index_of(&choice.build)]);
        }
        arguments
    }

    /// With the installed version unknown, the index picks the newest release for the reader's Python.
    fn unpinned(&self, choice: &Choice) -> Vec<String> {
        let least = self.wish.at_least.iter().map(|least| format!(">={least}"));
        let limit = self.wish.below.iter().map(|limit| format!("<{limit}"));
        let range = least.chain(limit).collect::<Vec<_>>().join(",");
        let replaces_a_build = self.wish.keep && self.wish.at_least.is_none();
        let flag = if replaces_a_build { "--force-reinstall" } else { "--upgrade" };
        let mut arguments = vec![flag.to_owned(), format!("torch{range}")];
        for Companion { name, .. } in &self.companions {
            // Late releases of torchaudio do not say which torch they need.
            match &self.wish.below {
                Some(limit) if name == "torchaudio" => arguments.push(format!("{name}<{limit}")),
                _ => arguments.push(name.clone()),
            }
        }
        arguments.extend(self.also.iter().cloned());
        if !self.is_on_pypi(choice) {
            let option = if self.also.is_empty() { "--index-url" } else { "--extra-index-url" };
            arguments.extend([option.to_owned(), index_of(&choice.build)]);
        }
        arguments
    }

    fn is_on_pypi(&self, choice: &Choice) -> bool {
        match self.setup.platform {
            Some(Platform::Macos) => true,
            Some(Platform::Windows) => choice.build.is_cpu(),
            Some(Platform::Linux) => choice.build == choice.release.pypi && self.setup.is_arm != Some(true),
            None => false,
        }
    }

    fn cautions(&self, choice: &Choice) -> Vec<String> {
        let mut cautions = Vec::new();
        let torch = &choice.versions.torch;
        match &self.setup.torch {
            _ if self.stays_with_conda(choice) => {}
            Some(installed) if installed != torch => cautions.push(format!(
                "That takes PyTorch from {installed} to {torch}, so compiled extensions need reinstalling."
            )),
            None if choice.build.family() == "cuda" && last_release_of(&choice.build) == Some(torch) => {
                cautions.push(format!("`{}` ends at PyTorch {torch}.", choice.build));
            }
            _ => {}
        }
        if choice.is_a_gamble(&self.setup) && !choice.is_installed(&self.setup) {
            cautions.extend(self.unknown_hardware(choice));
        }
        if self.may_have_torchaudio && !choice.is_installed(&self.setup) {
            cautions.push("If you use torchaudio, reinstall it in the same way.".to_owned());
        }
        if self.installer.may_be_conda() {
            cautions.push("If conda installed PyTorch, first run `conda remove pytorch`.".to_owned());
        }
        cautions
    }

    /// What the build needs of a driver or GPU that no fact describes, and the build for older ones.
    fn unknown_hardware(&self, choice: &Choice) -> Option<String> {
        let kernels = releases().kernels(&choice.build, &choice.versions.torch);
        let driver = format!("NVIDIA driver {} or later", releases().least_driver(&choice.build)?);
        let gpu =
            format!("a GPU of compute capability {} to {}.x", kernels.first()?, kernels.last()?.generation());
        let mut older = self.setup.clone();
        let (unknown, needs) = match (self.setup.gpus.is_empty(), self.setup.driver_cuda.is_none()) {
            (true, true) => ("GPU and driver are", format!("{driver} and {gpu}")),
            (true, false) => ("GPU is", gpu),
            (false, true) => ("driver is", driver),
            (false, false) => return None,
        };
        let mut caution = format!("Your {unknown} unknown here: `{}` needs {needs}.", choice.build);
        older.driver_cuda = Some(choice.build.cuda_major()? - 1);
        older.torch = None;
        if let Some(fallback) = choose(&older, &self.wish).filter(|fallback| fallback.build != choice.build) {
            let Choice { build, versions, .. } = fallback;
            caution += &format!(" For an older one, use `{build}`, up to PyTorch {}.", versions.torch);
        }
        Some(caution)
    }

    /// Why nothing fits, found by lifting one condition at a time.
    fn obstacle(&self) -> String {
        let Self { setup, wish, .. } = self;
        let newest_gpu = setup.gpus.iter().max().copied();
        if let Some(gpu) = newest_gpu.filter(|&gpu| releases().is_newer_than_all_kernels(gpu)) {
            return beyond_the_table(&format!("Compute capability {gpu}"));
        }
        if let Some(choice) = choose(&Setup { driver_cuda: None, ..setup.clone() }, wish)
            && let Some(driver) = releases().least_driver(&choice.build)
        {
            let update = format!("First update the NVIDIA driver to {driver} or later, and reboot.");
            if choice.is_installed(setup) {
                return format!("{update} No build for an older driver will do.");
            }
            return format!("{update} Then:\n\n{}", self.commands_and_cautions(&choice));
        }
        if let Some(python) = &setup.python
            && let Some(choice) = choose(&Setup { python: None, ..setup.clone() }, wish)
        {
            let Choice { release, versions, build } = choice;
            return format!(
                "No such build exists for Python {python}. Make an environment with Python `{}`, and install \
                 PyTorch {} there from `{}`.",
                release.python,
                versions.torch,
                index_of(&build)
            );
        }
        if let Some(gpu) = newest_gpu.filter(|gpu| setup.gpus.iter().any(|other| other != gpu))
            && let Some(choice) = choose(&Setup { gpus: vec![gpu], ..setup.clone() }, wish)
        {
            let hide = "No one build serves all of your GPUs: hide the oldest with `CUDA_VISIBLE_DEVICES`.";
            if choice.is_installed(setup) {
                return hide.to_owned();
            }
            return format!("{hide} For the newest:\n\n{}", self.commands_and_cautions(&choice));
        }
        let any_release = Wish { build: wish.build.clone(), ..Wish::default() };
        match choose(&Setup { torch: None, ..setup.clone() }, &any_release) {
            Some(last) => format!(
                "As of {}, the newest PyTorch that can run here is {} (`{}`), so upgrading is no way out.",
                releases().date,
                last.versions.torch,
                last.build
            ),
            None => without_any_build(newest_gpu),
        }
    }
}

/// `None` while the newest release still has this build.
fn last_release_of(build: &Build) -> Option<&'static Version> {
    let releases = &releases().releases;
    let last = releases.iter().rposition(|release| release.builds.contains(build))?;
    if last + 1 == releases.len() { None } else { Some(&releases[last].versions.last()?.torch) }
}

fn index_of(build: &Build) -> String {
    format!("{}/{build}", releases().index)
}

fn beyond_the_table(subject: &str) -> String {
    format!(
        "{subject} is newer than torchmedic's table of releases ({}): take the command from {SELECTOR}.",
        releases().date
    )
}

fn without_any_build(gpu: Option<Capability>) -> String {
    match gpu {
        Some(gpu) if releases().is_jetson(gpu) => {
            "This is a Jetson: install NVIDIA's PyTorch wheel or container for your JetPack version."
                .to_owned()
        }
        Some(gpu) => format!(
            "No build of PyTorch since 1.12 runs on compute capability {gpu}. Run on the CPU with \
             `CUDA_VISIBLE_DEVICES=\"\"`, or use a newer GPU."
        ),
        None => {
            format!("torchmedic's table of releases ({}) has no such build: see {SELECTOR}.", releases().date)
        }
    }
}

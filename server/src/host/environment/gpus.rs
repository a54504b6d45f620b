//! This machine's NVIDIA driver and GPUs.

use std::path::Path;

use serde::Serialize;

use super::tool::{self, Silence};
use super::{entries, small_text};
use crate::base::pattern::pattern;
use crate::cards::{Capability, releases};

const QUERY: &str = "--query-gpu=name,driver_version,memory.total,compute_cap";
/// Older drivers refuse a query for `compute_cap`.
const OLD_QUERY: &str = "--query-gpu=name,driver_version,memory.total";
const FORMAT: &str = "--format=csv,noheader,nounits";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Gpus {
    pub(super) driver: Option<String>,
    pub(super) list: Vec<Gpu>,
    /// Why `nvidia-smi` told nothing. The list is then unknown rather than empty.
    pub(super) trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Gpu {
    pub(super) name: String,
    pub(super) capability: Option<Capability>,
    /// In bytes.
    pub(super) memory: Option<u64>,
}

impl Gpus {
    /// May take seconds.
    pub(crate) fn ask() -> Self {
        let Some(program) = tool::find("nvidia-smi".as_ref()) else {
            return Self::in_kernel_files(Path::new("/"));
        };
        let answer = match tool::ask(&program, &[QUERY, FORMAT]) {
            Err(Silence::Failed(_)) => tool::ask(&program, &[OLD_QUERY, FORMAT]),
            answer => answer,
        };
        match answer {
            Ok(rows) => Self::in_rows(&rows),
            Err(silence) => Self { trouble: Some(format!("nvidia-smi {silence}")), ..Self::default() },
        }
    }

    /// Whether jobs started here may run on other machines' GPUs.
    pub(crate) fn may_be_elsewhere() -> bool {
        ["sbatch", "qsub", "bsub", "condor_submit"]
            .iter()
            .any(|program| tool::find(program.as_ref()).is_some())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.list.iter().any(|gpu| gpu.name.contains(name) || name.contains(&gpu.name))
    }

    pub(super) fn in_rows(rows: &str) -> Self {
        let mut gpus = Self::default();
        for row in rows.lines() {
            let fields: Vec<&str> = row.split(',').map(str::trim).collect();
            let [name, driver, rest @ ..] = fields.as_slice() else { continue };
            if !pattern!(r"^\d+(?:\.\d+)+$").is_match(driver) {
                continue;
            }
            let mebibytes =
                rest.first().and_then(|memory| memory.trim_end_matches(" MiB").parse::<u32>().ok());
            let stated = rest.get(1).and_then(|capability| Capability::parse(capability));
            gpus.driver = Some((*driver).to_owned());
            gpus.list.push(Gpu {
                name: (*name).to_owned(),
                capability: stated.or_else(|| releases().capability_of(name)),
                memory: mebibytes.map(|mebibytes| u64::from(mebibytes) << 20),
            });
        }
        gpus
    }

    pub(super) fn in_kernel_files(root: &Path) -> Self {
        let driver_files = ["sys/module/nvidia/version", "proc/driver/nvidia/version"];
        let driver = driver_files.iter().find_map(|file| {
            let text = small_text(&root.join(file))?;
            Some(pattern!(r"\b\d{3}(?:\.\d+)+\b").find(&text)?.as_str().to_owned())
        });
        let gpu_in = |folder: &Path| {
            let information = small_text(&folder.join("information"))?;
            let name = pattern!(r"Model:\s*(.+)").captures(&information)?[1].trim().to_owned();
            Some(Gpu { capability: releases().capability_of(&name), name, memory: None })
        };
        let folders = entries(&root.join("proc/driver/nvidia/gpus"));
        Self {
            driver,
            list: folders.iter().filter_map(|(_, folder)| gpu_in(folder)).collect(),
            trouble: None,
        }
    }
}

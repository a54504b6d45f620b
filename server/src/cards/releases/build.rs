//! The names of builds and of GPU generations.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a package was compiled for, as PyTorch's index names it: `cpu`, `cu126`, `rocm6.4` or `xpu`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Build(String);

/// A GPU's compute capability as `sm_` names write it: 86 for 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Capability(pub(crate) u32);

impl Build {
    pub(crate) fn cpu() -> Self {
        Self("cpu".to_owned())
    }

    pub(crate) fn for_cuda(major: u32, minor: u32) -> Self {
        Self(format!("cu{major}{minor}"))
    }

    /// Reads the tag alone, or the start of a version's local part such as `cpu.cxx11.abi`.
    pub(crate) fn parse(tag: &str) -> Option<Self> {
        let known = crate::base::pattern::pattern!(r"^(?:cpu|xpu|cu\d{2,3}|rocm\d+(?:\.\d+){1,2})\b");
        known.find(tag).map(|found| Self(found.as_str().to_owned()))
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.0 == "cpu"
    }

    /// `cuda`, `rocm`, `xpu` or `cpu`.
    pub(crate) fn family(&self) -> &str {
        match self.0.trim_end_matches(|character: char| !character.is_ascii_alphabetic()) {
            "cu" => "cuda",
            family => family,
        }
    }

    pub(crate) fn cuda_major(&self) -> Option<u32> {
        Some(self.cuda_number()? / 10)
    }

    /// As `torch.version.cuda` writes it.
    pub(crate) fn cuda(&self) -> Option<String> {
        self.cuda_number().map(|number| format!("{}.{}", number / 10, number % 10))
    }

    fn cuda_number(&self) -> Option<u32> {
        self.0.strip_prefix("cu")?.parse().ok()
    }
}

impl Capability {
    /// Reads `8.6`.
    pub(crate) fn parse(dotted: &str) -> Option<Self> {
        let (major, minor) = dotted.trim().split_once('.')?;
        let (major, minor): (u8, u8) = (major.parse().ok()?, minor.parse().ok()?);
        Some(Self(u32::from(major) * 10 + u32::from(minor)))
    }

    /// Compiled kernels serve later GPUs of their own generation only.
    pub(crate) fn runs(self, kernels: Self) -> bool {
        self.generation() == kernels.generation() && self >= kernels
    }

    pub(crate) fn generation(self) -> u32 {
        self.0 / 10
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

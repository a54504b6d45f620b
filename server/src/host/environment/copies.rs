//! Installations of torch that hide or overwrite each other.

use std::path::PathBuf;

use serde::Serialize;

use super::Environment;
use super::layout::Kind;
use super::locate::is_the_users;
use super::torch::Torch;

/// A torch that is installed, but is not the one that Python imports.
#[derive(Serialize)]
pub(super) struct OtherTorch {
    version: String,
    path: PathBuf,
    fate: Fate,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    /// Another was unpacked into the same folder, and this one's metadata stayed.
    Overwritten,
    /// pip replaced it, and conda still has it on record.
    OverwrittenByPip,
    HiddenByUserSite,
    HiddenByPythonpath,
}

pub(super) fn other_torch(environment: &Environment) -> Option<OtherTorch> {
    let torch = environment.torch.as_ref()?;
    hidden(environment, torch).or_else(|| overwritten(environment, torch))
}

/// To hide the system's torch is what other environments and `pip install --user` are for.
fn hidden(environment: &Environment, torch: &Torch) -> Option<OtherTorch> {
    let layout = &environment.layout;
    if layout.kind == Kind::System || torch.folder.starts_with(&layout.root) {
        return None;
    }
    let mut own_sites = layout.sites.iter().filter(|site| site.starts_with(&layout.root));
    let own = own_sites.find_map(|site| Torch::in_folder(site.join("torch")))?;
    let fate = if is_the_users(&torch.folder) { Fate::HiddenByUserSite } else { Fate::HiddenByPythonpath };
    Some(OtherTorch { version: own.version.to_string(), path: own.folder, fate })
}

fn overwritten(environment: &Environment, torch: &Torch) -> Option<OtherTorch> {
    let copies = environment.packages.copies("torch").iter();
    let here: Vec<_> = copies.filter(|copy| torch.folder.parent() == Some(copy.site())).collect();
    let path = torch.folder.clone();
    let on_record = environment.conda.as_ref().and_then(|conda| conda.version_of("torch"));
    let is_from_pip = |installer: String| ["pip", "uv"].contains(&installer.as_str());
    if let Some(version) = on_record
        && torch.folder.starts_with(&environment.layout.root)
        && here.iter().any(|copy| copy.installer().is_some_and(is_from_pip))
    {
        return Some(OtherTorch { version: version.to_owned(), path, fate: Fate::OverwrittenByPip });
    }
    if here.len() < 2 {
        return None;
    }
    let stale = here.iter().find(|copy| copy.version.release() != torch.version.release());
    let stale = stale.or_else(|| here.iter().find(|copy| copy.version != torch.version))?;
    Some(OtherTorch { version: stale.version.to_string(), path, fate: Fate::Overwritten })
}

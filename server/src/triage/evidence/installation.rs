//! What a traceback's paths show of the installation: its platform, its Python and its kind.

use crate::base::facts::{Facts, Origin::Frames};
use crate::base::pattern::pattern;
use crate::cards::Platform;

/// The innermost path that tells a fact gives it.
pub(super) fn add_installation<'a>(paths: impl IntoIterator<Item = &'a str>, facts: &mut Facts) {
    let paths: Vec<String> = paths.into_iter().map(|path| path.replace('\\', "/")).collect();
    facts.set(Frames, "platform", paths.iter().rev().find_map(|path| platform(path)));
    facts.set(Frames, "python", paths.iter().rev().find_map(|path| python(path)));
    facts.set(Frames, "kind", paths.iter().rev().find_map(|path| kind(path)));
}

/// `None` for folders that Linux and macOS both have, such as `/opt`.
fn platform(path: &str) -> Option<Platform> {
    if pattern!(r"^[A-Za-z]:/|/[Ll]ib/site-packages/").is_match(path) {
        Some(Platform::Windows)
    } else if pattern!(r"^/(?:Users|Library|Applications|Volumes|opt/homebrew)/").is_match(path) {
        Some(Platform::Macos)
    } else if pattern!(r"^/(?:home|root|mnt|scratch|workspace|content|kaggle|opt/conda)/|/dist-packages/")
        .is_match(path)
    {
        Some(Platform::Linux)
    } else {
        None
    }
}

fn python(path: &str) -> Option<String> {
    let minor = pattern!(r"/(?:lib(?:64)?/python3\.|Python3)(\d\d|[5-9])t?/").captures(path)?;
    Some(format!("3.{}", &minor[1]))
}

fn kind(path: &str) -> Option<&'static str> {
    if path.contains("python_embeded/") {
        Some("embedded")
    } else if pattern!(r"(?i)(?:conda|miniforge|mamba(?:forge)?)\d?/.*-packages/").is_match(path) {
        Some("conda")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_platform_the_python_and_the_kind() {
        for (path, expected) in [
            ("/home/ada/miniconda3/envs/a/lib/python3.9/site-packages/torch/a.py", "linux 3.9 conda"),
            ("/Users/ada/.venv/lib/python3.12/site-packages/torch/a.py", "macos 3.12 -"),
            ("D:/ComfyUI_windows_portable/python_embeded/Lib/site-packages/torch/a.py", "windows - embedded"),
            (r"C:\Users\ada\AppData\Local\Programs\Python\Python310\lib\runpy.py", "windows 3.10 -"),
            ("/opt/app/train.py", "- - -"),
        ] {
            let mut facts = Facts::default();
            add_installation([path], &mut facts);
            let told = |name| facts.get(Frames, name).map_or("-", |fact| fact.as_str().unwrap());
            assert_eq!(["platform", "python", "kind"].map(told).join(" "), expected);
        }
    }
}

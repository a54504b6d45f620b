//! Tells the user's frames from those of libraries.

use crate::base::pattern::pattern;
use crate::cards::{Kinship, ecosystem};
use crate::log::Frame;

/// `None` if a signal raised the exception, at whatever line happened to be running.
pub(super) fn innermost_user_frame(frames: &[Frame]) -> Option<&Frame> {
    let waits_for_a_batch = frames.iter().any(|frame| frame.function == "_try_get_data");
    if frames.iter().any(is_a_signal_handler) && !waits_for_a_batch {
        return None;
    }
    frames.iter().rfind(|frame| is_users(frame))
}

pub(super) fn is_users(frame: &Frame) -> bool {
    frame.line > 0 && !is_library(frame)
}

fn is_a_signal_handler(frame: &Frame) -> bool {
    let name = pattern!(
        r"^_?(?:sig(?:nal|term|usr\d?|alrm)_?handler|handle_sig(?:term|usr\d?)|terminate_process_handler)"
    );
    frame.function.contains("handle")
        && (name.is_match(&frame.function) || frame.path.ends_with("signal_handling.py"))
}

/// The name that imports the installed package which holds the frame.
pub(super) fn package(frame: &Frame) -> Option<&str> {
    let (_, inside) = frame.path.rsplit_once("packages/").or_else(|| frame.path.rsplit_once("packages\\"))?;
    Some(inside.split_once(['/', '\\'])?.0)
}

pub(super) fn is_library(frame: &Frame) -> bool {
    let path = frame.path.replace('\\', "/");
    let installed =
        pattern!(r"(?:site|dist)-packages/|(?:^|/)lib(?:64)?/python\d|\.egg/|/bin/[\w-]+$|\.exe/");
    let not_source = pattern!(concat!(
        r"\.(?:pyx|pxi|c|cc|cpp|cu|h)$|^<(?:frozen|string|stdin|eval_with_key|pip-|decorator)",
        r"|torchinductor_|code/__torch__|/pydev|/debugpy/",
    ));
    // Windows keeps the standard library in `Lib`, right inside an installation or an environment.
    let standard_on_windows = pattern!(
        r"(?i)/(?:[^/]*(?:python|conda|miniforge|mambaforge)[^/]*|envs/[^/]+|\.?v?env)/lib/(?:\w+/){0,2}\w+\.py$"
    );
    installed.is_match(&path)
        || not_source.is_match(&path)
        || standard_on_windows.is_match(&path)
        || is_pytorch_itself(&path)
}

/// Whether the frame is in PyTorch or in a library that drives the GPU for it.
pub(super) fn is_gpu_stack(frame: &Frame) -> bool {
    package(frame).is_some_and(|name| ecosystem().kinship(name) == Some(Kinship::GpuStack))
        || is_pytorch_itself(&frame.path.replace('\\', "/"))
}

pub(super) fn is_another_framework(frame: &Frame) -> bool {
    let mut folders = frame.path.split(['/', '\\']);
    folders.any(|folder| ecosystem().kinship(folder) == Some(Kinship::AnotherFramework))
}

/// By its inner folders, since a pasted path is often cut short and a source build is not installed.
fn is_pytorch_itself(path: &str) -> bool {
    let inside = path.rsplit_once("/torch/").map(|(_, inside)| inside).or(path.strip_prefix("torch/"));
    inside.is_some_and(|inside| ecosystem().is_inside_torch(inside))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_library_at(path: &str) -> bool {
        is_library(&Frame { path: path.to_owned(), line: 1, function: String::new(), code: String::new() })
    }

    #[test]
    fn a_projects_own_lib_folder_is_the_users() {
        for path in
            ["/home/denver/det/lib/net.py", "/srv/python-jobs/det/lib/nets/a.py", r"D:\inventory\lib\a.py"]
        {
            assert!(!is_library_at(path), "{path}");
        }
    }

    #[test]
    fn the_standard_library_and_compiled_code_are_not() {
        for path in [
            "/usr/lib/python3.12/runpy.py",
            r"C:\Python312\Lib\multiprocessing\spawn.py",
            r"C:\Users\me\anaconda3\envs\det\lib\runpy.py",
            "/pytorch/aten/src/ATen/Context.cpp",
        ] {
            assert!(is_library_at(path), "{path}");
        }
    }
}

//! Tells the user's frames from those of libraries.

use crate::base::pattern::pattern;
use crate::log::Frame;

pub(super) fn innermost_user_frame(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().rfind(|frame| frame.line > 0 && !is_library(frame))
}

pub(super) fn is_library(frame: &Frame) -> bool {
    let installed = pattern!(concat!(
        r"(?:site|dist)-packages/|(?:^|/)lib(?:64)?/python\d|/[Ll]ib/(?:\w+/)?\w+\.py$|\.egg/|\.pyx$|\.pxi$|/bin/[\w-]+$|\.exe/",
        r"|^<(?:frozen|string|stdin|eval_with_key|pip-|decorator)|torchinductor_|code/__torch__|/pydev|/debugpy/",
    ));
    let path = frame.path.replace('\\', "/");
    let is_own_lib_folder =
        pattern!(r"/[Ll]ib/").is_match(&path) && !pattern!(r"(?i)python|conda|env|packages/").is_match(&path);
    (installed.is_match(&path) && !is_own_lib_folder) || is_pytorch_itself(&path)
}

/// Whether the frame is in PyTorch or in a library that drives the GPU for it.
pub(super) fn is_gpu_stack(frame: &Frame) -> bool {
    let path = frame.path.replace('\\', "/");
    let package = pattern!(concat!(
        r"packages/(?:torch\w*|functorch|triton|deepspeed|vllm|bitsandbytes|flash_attn|xformers|apex|accelerate",
        r"|safetensors|transformer_engine|megatron|fairscale|flashinfer|sglang)/",
    ));
    package.is_match(&path) || is_pytorch_itself(&path)
}

/// By its inner folders, since a pasted path is often cut short and a source build is not installed.
fn is_pytorch_itself(path: &str) -> bool {
    pattern!(r"(?:^|/)torch/(?:_\w+|nn|autograd|cuda|optim|amp|jit|onnx|distributed|multiprocessing|serialization|functional|tensor|utils/(?:data|checkpoint|cpp_extension))(?:/|\.py)")
        .is_match(path)
}

pub(super) fn is_another_framework(frame: &Frame) -> bool {
    pattern!(r"[/\\](?:tensorflow|keras|jax|jaxlib|paddle|mxnet)[/\\]").is_match(&frame.path)
}

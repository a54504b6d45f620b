import logging
import signal
import sys
import traceback
import weakref

import torch
import torch.nn.functional as F
from registry import finds, quiet
from torch import nn
from torch.utils.data import DataLoader

from ._parts import Net, batch, train, with_wrong_width


@finds("matmul-shape-mismatch", "`encoder.layers.3.proj`", "float32[4, 8]", "float32[8, 16]")
def wrong_width():
    train(with_wrong_width())


@finds("dtype-double-float", "`encoder.layers.0.proj`", "float64[4, 8]")
def wrong_dtype():
    Net()(torch.randn(4, 8).double())


@finds("broadcast-mismatch", '`sample["mask"]`', "float32[4, 5]", "`scores`", "float32[4, 3]")
def tensors_on_the_line():
    sample = {"mask": torch.ones(4, 5)}
    scores = Net()(batch()[0])
    scores = scores * sample["mask"]


@finds("target-out-of-bounds", "`labels`", "from 1 to 3")
def label_out_of_range():
    labels = torch.tensor([1, 2, 3, 1])
    F.cross_entropy(Net()(batch()[0]), labels)


@finds("embedding-index-out-of-range", "from 2 to 12", "Embedding(10, 4)")
def index_out_of_range():
    nn.Sequential(nn.Embedding(10, 4))(torch.tensor([2, 12]))


@finds("indices-out-of-range", "from 2 to 12", "0 to 9")
def index_read_before_a_gpu_asserts():
    """The CPU stands in for the GPU, whose error is raised in its words."""
    sys.modules["torchmedic_probe.indices"].ASYNCHRONOUS_DEVICES.add("cpu")
    model = nn.Sequential(nn.Embedding(10, 4))
    torch.optim.SGD(model.parameters(), lr=0.1)
    try:
        model(torch.tensor([2, 12]))
    except IndexError:
        raise RuntimeError("CUDA error: device-side assert triggered") from None


@finds("device-side-assert")
def no_tensor_is_touched_after_a_gpu_fault():
    class Untouchable(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *_, **__):
            raise AssertionError("touched")

    labels = torch.ones(3).as_subclass(Untouchable)
    raise RuntimeError("CUDA error: device-side assert triggered" if labels is not None else "")


@finds("cpu-out-of-memory", "1.00 MiB of weights", "1.00 MiB of gradients", "2.00 MiB of optimizer state")
def out_of_memory():
    model = nn.Linear(512, 512, bias=False)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(512)).sum().backward()
    optimizer.step()
    torch.empty(2**48)


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        image, mean = torch.ones(4, 5, 5), torch.ones(3, 1, 1)
        return image - mean


@finds("broadcast-mismatch", "`image`", "float32[4, 5, 5]")
def in_a_worker():
    list(DataLoader(Samples(), num_workers=1))


@finds("matmul-shape-mismatch", "`encoder.layers.3.proj`")
def caught_and_logged():
    try:
        train(with_wrong_width())
    except RuntimeError:
        logging.getLogger().exception("The run failed")
        sys.exit(1)


@finds("matmul-shape-mismatch", "`encoder.layers.3.proj`")
def with_the_exception_hook_replaced():
    sys.excepthook = sys.__excepthook__
    train(with_wrong_width())


@quiet()
def caught_in_silence():
    try:
        train(with_wrong_width())
    except RuntimeError:
        train(Net())


@quiet(may_speak=True)
def a_fault_of_the_probe_costs_one_line():
    if "torchmedic_probe.models" in sys.modules:
        sys.modules["torchmedic_probe.models"].Census = None
    train(Net())
    with open("output.log") as log:
        assert log.read().count("fault of its own") == ("torchmedic_probe" in sys.modules)


@quiet(may_speak=True)
def no_sample_is_printed():
    secret = torch.full((4, 7), 31337.0)
    tokens = torch.full((4, 7), 31337)
    try:
        Net()(secret + tokens)
    except RuntimeError:
        traceback.format_exc()
    with open("output.log") as log:
        print("result:", "31337" in log.read())


@quiet(may_speak=True)
def no_tensor_is_kept_alive():
    """A loop that skips a batch at out of memory depends on this."""
    activations = torch.ones(4, 7)
    is_alive = weakref.ref(activations)
    try:
        Net()(activations)
    except RuntimeError:
        traceback.format_exc()
    del activations
    print("result:", is_alive() is None)


@quiet()
def a_signal_handlers_exception_reaches_the_program():
    def time_out(*_):
        raise TimeoutError

    def interrupted(*_):
        signal.raise_signal(signal.SIGALRM)

    signal.signal(signal.SIGALRM, time_out)
    guard = sys.modules.get("torchmedic_probe.guard")
    try:
        (guard.guarded(interrupted) if guard else interrupted)()
    except TimeoutError:
        print("result: timed out")

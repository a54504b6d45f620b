import torch
import torch.nn.functional as F
from registry import finds, quiet

from . import _parts
from ._parts import Net, batch, sgd, train


def compiled(model):
    """Dynamo and autograd's compiler, without the minute that a C++ compiler takes."""
    return torch.compile(model, backend="aot_eager", fullgraph=True)


def print_what_was_compiled():
    counters = torch._dynamo.utils.counters
    print("result:", dict(counters["stats"]), sum(counters["graph_break"].values()))


@quiet()
def healthy():
    model = Net()
    optimizer = sgd(model.parameters())
    train(model, optimizer)
    train(compiled(model), optimizer)
    print_what_was_compiled()


@quiet()
def whole_step():
    model = Net()
    optimizer = torch.optim.Adam(model.parameters())

    @torch.compile(backend="aot_eager")
    def step(features, labels):
        loss = F.cross_entropy(model(features), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    for _ in range(5):
        print("result:", step(*batch()).item())
    print_what_was_compiled()


@quiet()
def exported():
    model = Net()
    train(model)
    print("result:", len(torch.export.export(model.eval(), (batch()[0],)).graph.nodes))


@finds("matmul-shape-mismatch", "`encoder.layers.3.proj`")
def wrong_width():
    train(compiled(_parts.with_wrong_width()))


@finds("parameters-in-no-optimizer", "`head.weight")
def head_left_out():
    model = Net()
    train(compiled(model), sgd(model.encoder.parameters()))


@finds("optimizer-gets-no-gradients")
def optimizer_of_another_model():
    train(compiled(Net()), sgd(Net().parameters()))


@finds("training-in-eval-mode")
def eval_mode():
    train(compiled(Net().eval()))


@finds("checkpoint-loaded-nothing", "_orig_mod.")
def checkpoint_of_the_plain_model():
    compiled(Net()).load_state_dict(Net().state_dict(), strict=False)


@finds("every-label-ignored")
def no_labels():
    model = Net()
    features, labels = _parts.batches_without_labels()[0]
    compiled(lambda: F.cross_entropy(model(features), labels))().backward()


@finds("first-nan", "step 6", "`features`")
def nan_in_the_input():
    train(compiled(Net()), batches=_parts.batches_with_nan())


@finds("first-nan", "step 1", "compiled")
def nan_in_the_model():
    train(compiled(_parts.with_logarithm()))

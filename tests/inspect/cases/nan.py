import torch
import torch.nn.functional as F
from registry import finds, quiet
from torch import nn
from torch.utils.checkpoint import checkpoint

from ._parts import Net, batch, batches_with_nan, sgd, train, with_logarithm


@finds("first-nan", "step 6", "`features`", source="loss.backward()")
def in_the_input():
    train(Net(), batches=batches_with_nan())


@finds("first-nan", "step 1", "`log`", "`encoder.layers.2.dropout`")
def in_a_module_without_weights():
    train(with_logarithm(), batches=[batch() for _ in range(12)])


@finds("first-nan", "step 1", "`target`")
def in_the_target():
    model, target = Net(), torch.full((4, 3), float("nan"))
    ((model(batch()[0]) - target) ** 2).mean().backward()


@finds("first-nan", "`softmax`", "`1`")
def in_a_row_that_is_all_masked():
    class Attention(nn.Module):
        def forward(self, scores):
            return scores.masked_fill(torch.ones(4, 8, dtype=torch.bool), -torch.inf).softmax(-1)

    train(nn.Sequential(nn.Linear(8, 8), Attention(), nn.Linear(8, 3)))


@finds("first-nan", "step 2", "encoder.layers.3.proj.bias", "step 1")
def in_a_gradient():
    class Root(nn.Module):
        def forward(self, values):
            return (values * 0).sqrt()

    model = Net()
    model.encoder.layers[3].dropout = Root()
    model.encoder.layers[3].proj.bias.data.fill_(5)
    model.head.requires_grad_(False)
    train(model)


@finds("first-nan", "step 1")
def checkpointed_parts_are_not_run_again():
    model, runs = with_logarithm(), []

    def counted(features):
        runs.append(1)
        return model(features)

    train(
        lambda features: checkpoint(counted, features, use_reentrant=False),
        sgd(model.parameters()),
        [batch()],
    )
    assert len(runs) == 2


@quiet()
def masks_hold_infinity():
    model, mask = Net(), torch.tensor([0, 0, -torch.inf])
    train(lambda features: (model(features) + mask).softmax(-1), sgd(model.parameters()))


@quiet()
def overflow_in_scaled_gradients():
    """As a `GradScaler` has in its first steps, which it skips."""
    model = Net()
    features, labels = batch()
    (F.cross_entropy(model(features), labels) * 1e30).backward(torch.tensor(1e30))
    assert not model.head.bias.grad.isfinite().all()
    train(model)

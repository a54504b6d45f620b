import json
from collections.abc import Iterator

import _lightning
import _transformers
import torch
from lightning.pytorch.callbacks import TQDMProgressBar
from tqdm import tqdm

ADVICE = {
    "fails": "The loss climbed",
    "fails_in_a_progress_bar": "The loss climbed",
    "fails_as_tensors": "The loss climbed",
    "fails_as_json": "the first time",
    "fails_with_a_scaler": "The loss scale fell",
    "fails_in_the_trainer": "logging_nan_inf_filter",
    "fails_in_lightning": "training diverged",
}
STEPS = 40


def losses(learning_rate: float, missing_value: bool = False) -> Iterator[torch.Tensor]:
    torch.manual_seed(0)
    inputs, targets = torch.randn(16, 4), torch.randn(16, 1)
    if missing_value:
        inputs[3, 2] = torch.nan
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=learning_rate)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        yield loss


def print_text(learning_rate: float) -> None:
    for step, loss in enumerate(losses(learning_rate)):
        precision_of_no_predictions = torch.empty(0).mean()
        print(f"step {step} loss {loss:.4f} precision {precision_of_no_predictions:.2f}")


def fails() -> None:
    print_text(learning_rate=10)


def fixed() -> None:
    print_text(learning_rate=0.1)


def draw_bar(learning_rate: float) -> None:
    bar = tqdm(losses(learning_rate), total=STEPS, mininterval=0)
    for loss in bar:
        bar.set_postfix(loss=loss.item())


def fails_in_a_progress_bar() -> None:
    draw_bar(learning_rate=10)


def fixed_in_a_progress_bar() -> None:
    draw_bar(learning_rate=0.1)


def fails_as_tensors() -> None:
    print(*losses(learning_rate=10), sep="\n")


def fixed_as_tensors() -> None:
    print(*losses(learning_rate=0.1), sep="\n")


def print_json(missing_value: bool) -> None:
    print(json.dumps({"best_loss": torch.inf}))
    for step, loss in enumerate(losses(0.1, missing_value)):
        print(json.dumps({"step": step, "train/loss": loss.item()}))


def fails_as_json() -> None:
    print_json(missing_value=True)


def fixed_as_json() -> None:
    print_json(missing_value=False)


def train_on_growing_inputs(dtype: torch.dtype) -> None:
    """The inputs outgrow float16: first the scaled gradients overflow, and then the forward pass."""
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    scaler = torch.amp.GradScaler("cpu")
    for step in range(STEPS):
        size = 1.5**step
        optimizer.zero_grad()
        with torch.autocast("cpu", dtype):
            outputs = model(torch.ones(2, 4) * size)
        loss = outputs.float().abs().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        print(f"step {step} loss {loss / size + 1:.3f} loss_scale {scaler.get_scale()}")


def fails_with_a_scaler() -> None:
    train_on_growing_inputs(torch.float16)


def fixed_with_a_scaler() -> None:
    train_on_growing_inputs(torch.bfloat16)


def fails_in_the_trainer() -> None:
    _transformers.trainer(max_steps=8, logging_steps=1, learning_rate=1e30, save_strategy="no").train()


def fixed_in_the_trainer() -> None:
    _transformers.trainer(max_steps=8, logging_steps=1, learning_rate=1e-3, save_strategy="no").train()


class Regression(_lightning.Net):
    def __init__(self, input_size: float) -> None:
        super().__init__()
        self.input_size = input_size

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        loss: torch.Tensor = (self.layer(batch * self.input_size) - 3).square().mean()
        self.log("train_loss", loss, prog_bar=True)
        return loss


def fit(input_size: float) -> None:
    bar = TQDMProgressBar()
    _lightning.fit(Regression(input_size), max_epochs=8, enable_progress_bar=True, callbacks=[bar])


def fails_in_lightning() -> None:
    fit(input_size=100)


def fixed_in_lightning() -> None:
    fit(input_size=1)

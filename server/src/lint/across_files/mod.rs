//! Tests of mistakes whose two ends are in different files.

mod choices;
mod dispatch;
mod flags;
mod picked_classes;

use super::tests::assert_marked_in_files;

#[test]
fn a_softmax_in_the_model_meets_the_loss_in_the_loop() {
    assert_marked_in_files(
        "softmax-before-cross-entropy",
        "
        # models/net.py
        from torch import nn
        class Net(nn.Module):
            def __init__(self):
                self.softmax = nn.Softmax(1)
            def forward(self, x):
      -         return self.softmax(self.fc(x))
      +         return self.fc(x)
        # models/__init__.py
        from .net import *
        def build(name):
            return Net() if name == 'net' else other(name)
        # engine.py
        def train(model, criterion):
     ?      criterion(model(x), y).backward()
        # main.py
        import torch
        import engine, models
        engine.train(models.build(name).cuda(), criterion=torch.nn.CrossEntropyLoss())

        # net.py
        from torch import nn
        class Net(nn.Module):
            def forward(self, x):
                return x.softmax(1)
        # experiment/net.py
        from torch import nn
        class Net(nn.Module):
            def forward(self, x):
                return x
        # experiment/train.py
        import torch
        from net import Net
        torch.nn.functional.cross_entropy(Net()(x), y)
    ",
    );
}

#[test]
fn the_choice_of_loss_may_go_with_the_choice_of_model() {
    assert_marked_in_files(
        "sigmoid-before-bce-with-logits",
        "
        # nets.py
        from torch import nn
        class Chances(nn.Module):
            def forward(self, x):
                return x.sigmoid()
        class Logits(nn.Module):
            def forward(self, x):
                return x
        # train.py
        import torch.nn.functional as F
        import nets
        model = nets.Chances() if old else nets.Logits()
        if old:
            F.binary_cross_entropy(model(x), y)
        else:
            F.binary_cross_entropy_with_logits(model(x), y)
    ",
    );
}

#[test]
fn a_choice_between_losses_of_logits_suits_no_model_of_probabilities() {
    const PROJECT: &str = "
        # nets.py
        from torch import nn
        class Chances(nn.Module):
            def forward(self, x):
      -         return x.sigmoid()
      +         return x
        # train.py
        import torch.nn.functional as F
        import nets
        model = nets.Chances() if old else load()
        if is_multilabel:
     ?      F.binary_cross_entropy_with_logits(model(x), y)
        else:
            F.cross_entropy(model(x), y)
";
    assert_marked_in_files("sigmoid-before-bce-with-logits", PROJECT);
    let unmarked = PROJECT.replace("      +         return x\n", "").replace(['?', '-'], " ");
    for (old, new) in [("is_multilabel", "options['model'] != 'old'"), ("F.cross_entropy", "F.mse_loss")] {
        assert_marked_in_files("sigmoid-before-bce-with-logits", &unmarked.replace(old, new));
    }
}

#[test]
fn the_fix_goes_into_the_file_that_trains() {
    assert_marked_in_files(
        "eval-mode-never-undone",
        "
        # src/app/train.py
        import torch
        def train(net, optimizer):
      +     net.train()
            for x in loader:
                net(x).backward()
                optimizer.step()
        # src/app/score.py
        import torch
        def score(model):
     !      model.eval()
        # scripts/main.py
        import torch
        from app.train import train
        from app import (
            score as scoring,  # Not the function.
        )
        model = torch.nn.Linear(2, 2)
        for epoch in range(9):
            train(model, torch.optim.SGD(model.parameters()))
            scoring.score(model)
    ",
    );
}

#[test]
fn a_helper_in_another_file_is_read_and_not_guessed_at() {
    assert_marked_in_files(
        "missing-zero-grad",
        "
        # tools.py
        def warm_up(optimizer):
            optimizer.param_groups[0]['lr'] *= 2
        def begin():
            shared.zero_grad()
        # train.py
        import torch
        from tools import *
        for x in loader:
            warm_up(optimizer)
      +     optimizer.zero_grad()
            model(x).backward()
     !      optimizer.step()
        for x in loader:
            begin()
            model(x).backward()
            optimizer.step()
    ",
    );
}

#[test]
fn the_caller_in_another_file_may_switch_gradients_off() {
    assert_marked_in_files(
        "evaluation-with-gradients",
        "
        # score.py
        import torch
        def score(model):
            model.eval()
            for x in loader:
                print(model(x))
        # main.py
        import torch, score
        with torch.no_grad():
            score.score(model)
    ",
    );
}

#[test]
fn a_sampler_meets_the_loop_of_another_file() {
    assert_marked_in_files(
        "sampler-without-set-epoch",
        "
        # data.py
        from torch.utils.data import DataLoader, DistributedSampler
        def load():
     !      return DataLoader(data, sampler=DistributedSampler(data)), 10
        # engine.py
        def run(batches, epoch):
            for x in batches:
                model(x).backward()
        # main.py
        from data import load
        from engine import run
        batches, classes = load()
        for epoch in range(9):
            run(batches, epoch)
    ",
    );
}

#[test]
fn a_collective_is_found_behind_a_helper() {
    assert_marked_in_files(
        "collective-on-one-rank",
        "
        # common.py
        import torch.distributed as dist
        def average(value):
            if not dist.is_initialized():
                return value
            dist.all_reduce(value)
        # main.py
        import torch
        from common import average, dist
        if dist.get_rank() == 0:
     !      print(average(loss))
    ",
    );
}

#[test]
fn files_that_import_each_other_come_to_an_end() {
    assert_marked_in_files(
        "missing-super-init",
        "
        # a.py
        import torch
        from b import *
        from b import Base, looped
        class Net(Base):
     !      def __init__(self):
                self.fc = torch.nn.Linear(looped(), unknown())
        # b.py
        import torch
        from a import *
        from a import looped
        class Base(torch.nn.Module): ...
    ",
    );
}

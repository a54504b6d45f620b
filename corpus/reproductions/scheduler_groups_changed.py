import torch


def train(groups):
    optimizer = torch.optim.SGD(groups, lr=0.1)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1)
    # DeepSpeed does this.
    optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]]
    optimizer.step()
    scheduler.step()


def groups():
    return [{"params": list(torch.nn.Linear(2, 2).parameters())}, {"params": []}]


def fails():
    train(groups())


def fixed():
    train([group for group in groups() if group["params"]])

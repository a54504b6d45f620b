import copy

import torch
import torch.nn.functional as F
from registry import finds, quiet
from torch import nn

from ._parts import Net, batch, batches_without_labels, load_with_prefix, sgd, train


@quiet()
def healthy():
    train(Net())


@finds("parameters-in-no-optimizer", "head.weight", source="torch.optim.SGD(")
def head_replaced_after_the_optimizer():
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model.head = nn.Linear(8, 3)
    train(model, optimizer)


@finds("parameters-in-no-optimizer", "Linear.weight")
def second_model_forgotten():
    encoder, decoder = Net(), nn.Linear(3, 3)
    train(lambda features: decoder(encoder(features)), sgd(encoder.parameters()))


@finds("optimizer-gets-no-gradients", "made after", source="optimizer.step()")
def optimizer_of_another_copy():
    model = Net()
    train(copy.deepcopy(model), sgd(model.parameters()))


@finds("optimizer-gets-no-gradients", "loss.backward()")
def no_backward():
    model = Net()
    optimizer = sgd(model.parameters())
    for _ in range(4):
        model(batch()[0]).sum()
        optimizer.step()


@finds("checkpoint-loaded-nothing", "0 of the 10", "removeprefix", source="strict=False")
def keys_with_a_prefix():
    train(load_with_prefix(Net()))


@finds("checkpoint-loaded-nothing", "0 of the 10")
def keys_with_a_prefix_and_no_training():
    load_with_prefix(Net())


@finds("every-label-ignored", "step 1", source="loss.backward()")
def no_labels():
    train(Net(), batches=batches_without_labels())


@finds("every-label-ignored", "first 3 batches")
def no_labels_under_a_summed_loss():
    model = Net()
    for features, _ in batches_without_labels():
        F.cross_entropy(model(features), torch.full((4,), 255), ignore_index=255, reduction="sum").backward()


@finds("training-in-eval-mode", "step 1", "Dropout")
def eval_mode():
    train(Net().eval())


@finds("training-in-eval-mode", "step 6")
def eval_mode_left_on_after_validation():
    model = Net()
    optimizer = sgd(model.parameters())
    for _ in range(2):
        train(model, optimizer)
        model.eval()


def gan(make_fake):
    generator, critic = Net(), nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.Linear(4, 1))
    for_generator, for_critic = sgd(generator.parameters()), sgd(critic.parameters())
    for step in range(20):
        for_critic.zero_grad()
        critic.train()
        (critic(generator(batch()[0])).mean() - critic(torch.randn(4, 3)).mean()).backward()
        for_critic.step()
        if step % 5 == 4:
            generator.zero_grad(set_to_none=True)
            critic.eval()
            loss = -critic(make_fake(generator)).mean()
            loss.backward()
            for_generator.step()
            print("result:", loss.item())


@quiet()
def healthy_gan():
    gan(lambda generator: generator(batch()[0]))


@finds("optimizer-gets-no-gradients", "detach")
def gan_whose_generator_is_cut_off():
    gan(lambda generator: generator(batch()[0]).detach())


@quiet()
def frozen_backbone_in_eval_mode():
    model = Net().eval()
    model.encoder.requires_grad_(False)
    train(model)


@quiet()
def pretrained_backbone_left_out_of_the_optimizer():
    model = Net()
    backbone = {key: value for key, value in Net().state_dict().items() if key.startswith("encoder.")}
    model.load_state_dict(backbone, strict=False)
    train(model, sgd(model.head.parameters()))


@quiet()
def perceptual_loss():
    model, judge = Net(), nn.Linear(3, 3).eval()
    train(lambda features: judge(model(features)), sgd(model.parameters()))


@quiet()
def input_optimized_through_a_model():
    model, image = Net().eval(), torch.randn(4, 8, requires_grad=True)
    train(lambda _: model(image), sgd([image]))


@quiet()
def part_updated_by_hand():
    model = Net()
    optimizer = sgd(model.encoder.parameters())
    for _ in range(5):
        train(model, optimizer, [batch()])
        for parameter in model.head.parameters():
            parameter.data -= 0.1 * parameter.grad


@quiet()
def moving_average_and_accumulation():
    model = Net()
    average = copy.deepcopy(model).eval()
    optimizer = sgd(model.parameters())
    for step in range(20):
        features, labels = batch()
        loss = F.cross_entropy(model(features), labels) + F.mse_loss(
            model(features), average(features).detach()
        )
        loss.backward()
        if step % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()
            average.load_state_dict(model.state_dict())
            print("result:", loss.item())


@quiet()
def adapter_loaded_alone():
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(12)))
    model.load_state_dict({"3.bias": torch.zeros(8)}, strict=False)
    train(model)


@quiet()
def keys_mended_on_the_second_try():
    model = load_with_prefix(Net())
    model.load_state_dict(Net().state_dict())
    train(model)


@quiet()
def most_labels_ignored():
    train(Net(), batches=[(torch.randn(4, 8), torch.tensor([-100, -100, -100, 1])) for _ in range(5)])


@quiet()
def closure():
    model = Net()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=2)
    features, labels = batch()

    def evaluate():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(features), labels)
        loss.backward()
        return loss

    for _ in range(4):
        print("result:", optimizer.step(evaluate).item())


@quiet()
def copied_and_traced():
    model = Net()
    train(model)
    train(copy.deepcopy(model))
    traced = torch.fx.symbolic_trace(model)
    print("result:", len(traced.graph.nodes))
    train(traced)

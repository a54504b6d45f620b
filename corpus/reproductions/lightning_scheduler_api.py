from _lightning import Net, fit


class Schedule:
    def __init__(self, optimizer):
        self.optimizer = optimizer

    def step(self, epoch):
        pass

    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        pass


class Scheduled(Net):
    def configure_optimizers(self):
        optimizer = super().configure_optimizers()
        return [optimizer], [Schedule(optimizer)]


class Stepped(Scheduled):
    def lr_scheduler_step(self, scheduler, *args):
        scheduler.step(epoch=self.current_epoch)


def fails():
    fit(Scheduled())


def fixed():
    fit(Stepped())

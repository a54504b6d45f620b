from _lightning import Net, loader, trainer


class Tested(Net):
    def test_step(self, batch):
        pass


def fails():
    trainer().test(Net(), loader())


def fixed():
    trainer().test(Tested(), loader())

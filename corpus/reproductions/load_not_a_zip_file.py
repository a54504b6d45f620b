import torch


def save_in_old_format():
    torch.save(torch.ones(2), "model.pt", _use_new_zipfile_serialization=False)


def fails():
    save_in_old_format()
    torch.load("model.pt")


def fixed():
    save_in_old_format()
    torch.save(torch.load("model.pt", weights_only=False), "converted.pt")
    torch.load("converted.pt")

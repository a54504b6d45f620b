"""Rides in a PyTorch process and prints what it sees. It holds no advice; the cards do.

`imports` waits for torch, `install` attaches the watchers, and `guard` keeps them from harming the program.
The watchers are `crash`, `steps`, `loading`, `loss`, `indices` and `hang`, and they speak through `report`.
"""

"""Learns to read scikit-learn's handwritten digits from the sums of pairs, and from nothing else.

It needs the extras `torch` and `sklearn`. docs/pytorch.md explains it.
"""

import torch
from sklearn.datasets import load_digits

import netpoly
from netpoly.torch import Layer

PROGRAM = """
nn(reader,[X],Y,[0,1,2,3,4,5,6,7,8,9])::digit(X,Y).
add(A,B,Z) :- digit(A,U), digit(B,V), Z is U+V.
"""
HELD_OUT = 360


def learn(steps: int = 1500, seed: int = 0) -> float:
    """Train on sums, and return the share of the held-out digits that are then read rightly."""
    torch.manual_seed(seed)
    pixels, labels = load_digits(return_X_y=True)
    order = torch.randperm(len(labels))
    images, digits = torch.tensor(pixels / 16).float()[order], torch.tensor(labels)[order]
    # The training set: each image is in one pair, of which only the sum is known.
    pairs = torch.arange(HELD_OUT, len(digits) - 1).reshape(-1, 2)
    sums = digits[pairs].sum(1)

    reader = torch.nn.Sequential(
        torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 10), torch.nn.Softmax(-1)
    )
    layer = Layer(netpoly.Program(PROGRAM), "add(a,b,Z)", ["digit(a,_)", "digit(b,_)"])
    optimizer = torch.optim.Adam(reader.parameters(), lr=0.003)
    for _ in range(steps):
        batch = torch.randint(len(pairs), (64,))
        first, second = reader(images[pairs[batch].T])
        loss = -layer(first, second, answer=sums[batch]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return (reader(images[:HELD_OUT]).argmax(1) == digits[:HELD_OUT]).float().mean().item()


if __name__ == "__main__":
    print(f"{learn():.1%} of {HELD_OUT} held-out digits are read rightly")

"""Networks and rows of evidence for benchmarks."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import netpoly


def network_files(folder: Path) -> dict[str, Path]:
    """Return the BIF files of a folder, or of its `networks`, by name."""
    folder = folder / "networks" if (folder / "networks").is_dir() else folder
    paths = sorted(folder.glob("*.bif*"), key=lambda path: (path.suffix == ".gz", path.name))
    return {path.name.split(".")[0]: path for path in paths}


def sampled_rows(network: netpoly.Network, rows: int, share: float, seed: int = 0) -> pd.DataFrame:
    """Return forward samples as categoricals, with each cell observed at this rate."""
    rng, codes = np.random.default_rng(seed), {}
    for name in network.source.order:
        given = tuple(codes[parent] for parent in network.parents(name))
        cumulative = network.table(name).cumsum(axis=-1)[given]
        codes[name] = (rng.random((rows, 1)) * cumulative[..., -1:] >= cumulative).sum(axis=1)
    columns = {
        name: pd.Categorical.from_codes(
            np.where(rng.random(rows) < share, codes[name], -1), network.states(name)
        )
        for name in network.variables
    }
    return pd.DataFrame(columns)


def leaves_of(network: netpoly.Network) -> list[str]:
    """Return the variables that have no child."""
    parents = set(itertools.chain.from_iterable(map(network.parents, network.variables)))
    return [name for name in network.variables if name not in parents]


def findings(frame: pd.DataFrame) -> list[dict[str, str]]:
    """Return each row's observed cells."""
    names = list(frame.columns)
    return [
        {name: cell for name, cell in zip(names, row, strict=True) if isinstance(cell, str)}
        for row in frame.to_numpy(dtype=object)
    ]

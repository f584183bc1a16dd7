"""Networks and rows of evidence for benchmarks."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import netpoly
from netpoly.files import read_bytes


def network_files(folder: Path) -> dict[str, Path]:
    """Return the BIF files of a folder, or of its `networks`, by name."""
    folder = folder / "networks" if (folder / "networks").is_dir() else folder
    paths = sorted(folder.glob("*.bif*"), key=lambda path: (path.suffix == ".gz", path.name))
    return {path.name.split(".")[0]: path for path in paths}


def uncompressed(path: Path, folder: Path) -> Path:
    """Return a plain copy of a file, as the peers read no gzip."""
    plain = folder / path.name.removesuffix(".gz")
    plain.write_bytes(read_bytes(path))
    return plain


def sampled_rows(network: netpoly.Network, rows: int, share: float, seed: int = 0) -> pd.DataFrame:
    """Return forward samples as categoricals, with each cell observed at this rate."""
    codes = network.sample(rows, seed=seed).codes
    rng = np.random.default_rng(seed + 1)
    columns = {
        name: pd.Categorical.from_codes(
            np.where(rng.random(rows) < share, column, -1), network.states(name)
        )
        for name, column in zip(network.variables, codes.T, strict=True)
    }
    return pd.DataFrame(columns)


def leaves_of(network: netpoly.Network) -> list[str]:
    """Return the variables that have no child."""
    parents = set(itertools.chain.from_iterable(map(network.parents, network.variables)))
    return [name for name in network.variables if name not in parents]


def cases_at_leaves(network: netpoly.Network, count: int, size: int) -> list[dict[str, str]]:
    """Return cases that each observe so many random leaves."""
    rng, leaves = np.random.default_rng(0), leaves_of(network)
    worlds = findings(sampled_rows(network, count, 1.0))
    return [{str(n): world[n] for n in rng.permutation(leaves)[:size]} for world in worlds]


def findings(frame: pd.DataFrame) -> list[dict[str, str]]:
    """Return each row's observed cells."""
    names = list(frame.columns)
    return [
        {name: cell for name, cell in zip(names, row, strict=True) if isinstance(cell, str)}
        for row in frame.to_numpy(dtype=object)
    ]

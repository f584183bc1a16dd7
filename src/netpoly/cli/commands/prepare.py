"""`netpoly prepare`: compile the kernels ahead of time."""

from __future__ import annotations

import click

from netpoly.cli import output
from netpoly.compile.minibuckets.preparation import prepare_bucket_kernels
from netpoly.compile.preparation import prepare_kernels
from netpoly.learn.structure.preparation import prepare_structure_kernels
from netpoly.logic.lowering.preparation import prepare_cycle_kernels
from netpoly.native.machine_code import cache_folder
from netpoly.query.approximate.neighbourhoods import prepare_neighbourhood_kernel
from netpoly.query.worlds.sampler import prepare_world_kernels


@click.command(epilog="Example:\n\n\b\n  NETPOLY_CACHE_DIR=/opt/kernels netpoly prepare")
def command() -> None:
    """Compile the kernels for this processor now, so that no later job waits for that.

    It is never required: they are compiled when a job first gains by it.
    """
    prepare_kernels()
    prepare_bucket_kernels()
    prepare_cycle_kernels()
    prepare_neighbourhood_kernel()
    prepare_structure_kernels()
    prepare_world_kernels()
    output.print_fields({"kernels": cache_folder()})

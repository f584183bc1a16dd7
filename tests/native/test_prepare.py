"""`netpoly prepare` leaves no kernel for a later job to compile."""

import re
import subprocess
import sys
from pathlib import Path

import netpoly

COUNT_LOADED = """
import gc
from netpoly.cli.commands.prepare import command
from netpoly.native.machine_code import Kernel
command([], standalone_mode=False)
print(sum(each.is_loaded for each in gc.get_objects() if type(each) is Kernel))
"""


def test_it_runs_every_kernel_that_is_declared():
    sources = (path.read_text("utf-8") for path in Path(netpoly.__file__).parent.rglob("*.py"))
    declared = sum(len(re.findall(r"= Kernel\(", source)) for source in sources)
    output = subprocess.check_output([sys.executable, "-c", COUNT_LOADED], text=True)
    assert int(output.split()[-1]) == declared > 0

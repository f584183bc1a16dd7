"""`python -m netpoly`."""

from netpoly.cli.main import main

main(prog_name="netpoly")

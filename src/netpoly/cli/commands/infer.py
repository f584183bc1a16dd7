"""`netpoly infer`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from netpoly.cli import options, output
from netpoly.cli.findings import Given

if TYPE_CHECKING:
    from netpoly.api.model import Model


@click.command()
@options.model
@options.query("Report this variable or goal.  [default: all that are unobserved]")
@options.evidence
@options.json
def command(model: Model, query: tuple[str, ...], given: Given, as_json: bool) -> None:
    """Compute posterior probabilities."""
    posterior = model.infer(query or None, **given)
    if as_json:
        output.print_json(
            {"log_evidence": posterior.log_evidence, "marginals": posterior.marginals}
        )
        return
    output.print_distributions("probability", posterior.marginals)
    output.print_fields({"log evidence": posterior.log_evidence})

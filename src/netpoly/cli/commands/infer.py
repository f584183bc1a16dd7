"""`netpoly infer`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given, split_finding, split_query
from netpoly.costs import FEW_DRAWS


@click.command()
@options.query("Report this variable or goal.  [default: all unobserved, or a program's queries]")
@options.model
@options.evidence
@click.option("--joint", is_flag=True, help="Add the joint posterior of the queries.")
@click.option("--retract", is_flag=True, help="Add each finding's posterior given the others.")
@click.option("--families", is_flag=True, help="Add each variable's joint with its parents.")
@options.above
@click.option(
    "--approximate",
    is_flag=True,
    help="Accept estimates, with bounds, if no exact answer fits the time and memory.",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="How long --approximate may take.  [default: 10]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    help="Fixes the draws of --approximate.  [default: 0]",
)
@options.data
@options.rows_output
@click.option("--scheduler", metavar="ADDRESS", help="Share --data among a Dask cluster's workers.")
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    joint: bool,
    retract: bool,
    families: bool,
    above: str | None,
    approximate: bool,
    time_limit: float | None,
    seed: int | None,
    data: str | None,
    output_path: str | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Compute posterior probabilities, exact by default.

    --above tests Pr(x | e) for `-q X=x`, and Pr(e) with no query.

    \b
    Examples:
      netpoly infer garden.bif -q Rain -e Lawn=wet
      netpoly infer garden.bif -q Rain=yes -e Lawn=wet --above 0.5
      netpoly infer garden.bif --data mornings.csv -o posteriors.csv
      netpoly infer garden.bif -q Rain --approximate --time-limit 5
    """
    options.refuse_unless(data, "needs --data", "-o", "--scheduler")
    for_one_case = ("--joint", "--retract", "--families", "--above")
    options.refuse_unless(not data, "is for one case, not for --data", *for_one_case)
    options.refuse_unless(approximate, "needs --approximate", "--time-limit", "--seed")
    exact_only = "is exact only, and cannot go with --approximate"
    options.refuse_unless(not approximate, exact_only, "--data", *for_one_case)
    if data:
        from netpoly.cli.batch import infer_table

        infer_table(model, data, output_path, query, given, scheduler, as_json)
        return
    known = model.domains
    names = [split_query(text, known)[0] for text in query] or None
    if approximate:
        found = model.infer(names, **given, approximate=True, time_limit=time_limit, seed=seed)
        _print_estimate(found, as_json)
        return
    event = [] if above is None else [split_finding(text, known) for text in query]
    # The joint goes first, so that one too large is refused before any work.
    tables = [model.joint(names, **given)] if joint else []
    posterior = model.infer(names, **given)
    by_family = model.families(names, **given) if families else {}
    retracted = model.retract(**given).marginals if retract else {}
    verdict = {} if above is None else {"above": model.above(above, event, **given)}
    if as_json:
        result = posterior.to_dict() | (tables[0].to_dict() if joint else {})
        if retract:
            result["retracted"] = retracted
        if families:
            result["families"] = {name: table.entries() for name, table in by_family.items()}
        output.print_json(result | verdict)
        return
    if not (posterior.marginals or retract or verdict):
        output.note("nothing is left to report; ask for a variable or goal with -q")
    output.print_distributions("probability", posterior.marginals)
    for table in (*tables, *by_family.values()):
        output.print_joint(table)
    output.print_distributions("given the other findings", retracted)
    output.print_fields({"log evidence": _shown(posterior.log_evidence), **verdict})


def _print_estimate(found: netpoly.Estimate, as_json: bool) -> None:
    if found.interrupted:
        output.note("interrupted; these are the estimates so far")
    if not found.exact and found.effective_draws < FEW_DRAWS:
        output.note("few draws told anything, so trust only the bounds; allow more time or memory")
    if as_json:
        output.print_json(found.to_dict())
    elif found.exact:
        output.print_distributions("probability", found.marginals)
        output.print_fields({"log evidence": _shown(found.log_evidence), "exact": True})
    else:
        columns, rows = found.listing()
        output.print_table(
            columns,
            ((name, state, output.Bar(p), *_outward(*ends)) for name, state, p, *ends in rows),
        )
        output.print_fields(
            {
                "log evidence": _shown(found.log_evidence),
                "log evidence bounds": " to ".join(_outward(*found.log_evidence_bounds, digits=6)),
                "exact": False,
                "confidence": found.confidence,
            }
        )


def _shown(log_evidence: float) -> float:
    return round(log_evidence, 14) + 0.0  # certainty reads 0, not -1.1e-16 or -0


def _outward(low: float, high: float, digits: int = 4) -> tuple[str, str]:
    """Return bounds that still hold as they are printed."""
    from decimal import ROUND_CEILING, ROUND_FLOOR, Context

    down, up = Context(digits, ROUND_FLOOR), Context(digits, ROUND_CEILING)
    return output.text(float(down.create_decimal(low))), output.text(float(up.create_decimal(high)))

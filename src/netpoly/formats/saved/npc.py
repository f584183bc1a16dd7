"""Saved circuits: a model, which is the truth, and a plan for it, which only saves time."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netpoly.arrays import IntArray
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import Error, InputError, Position
from netpoly.files import PathLike, read_bytes, writing
from netpoly.formats.saved import network_record
from netpoly.formats.saved.container import Arrays, array_of, damaged, pack, require, unpack
from netpoly.graph import Graph
from netpoly.graph.tables import Tables
from netpoly.network import Definition
from netpoly.query.case import Case, Planner
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit

_PROGRAM = {"name": str, "text": str, "dialect": str, "files": [{"name": str, "text": str}]}
_PLAN = {"fingerprint": str, "nodes?": {"folded": bool}}
_NODE_ARRAYS = {
    "sizes": np.int64,
    "labels": np.int32,
    "offsets": np.int64,
    "children": np.int32,
    "slots": np.int64,
    "parameters": np.float64,
}


class StoredProgram(NamedTuple):
    """The text of a program, and of each file that it consults."""

    name: str
    text: str
    dialect: str
    files: Mapping[str, str]


class StoredPlan(NamedTuple):
    """An elimination order, and perhaps a node circuit, for the tables with a fingerprint."""

    fingerprint: str
    order: IntArray
    nodes: NodeCircuit | None
    file: str


def _circuit_for(plans: list[StoredPlan], graph: Graph, settings: Settings) -> PlannedCircuit:
    """Return a circuit that follows the plan for this graph if there is one, or plans afresh."""
    fresh = PlannedCircuit(graph, settings)
    tables, fingerprint = fresh.tables, _fingerprint(fresh.tables)
    plan = next((plan for plan in plans if plan.fingerprint == fingerprint), None)
    if plan is None:
        return fresh
    nodes = plan.nodes
    nodes_fit = nodes is None or (
        np.array_equal(nodes.sizes, tables.sizes)
        and (nodes.folded or np.array_equal(nodes.parameters, tables.parameters))
    )
    if len(plan.order) != len(tables.sizes) or not nodes_fit:
        raise InputError(damaged("its plan is not for its model").cause, Position(plan.file))
    return PlannedCircuit(graph, settings, plan.order, nodes)


def write(path: PathLike, model: Definition | StoredProgram, cases: Iterable[Case]) -> None:
    """Plan or compile a model's cases, if it has any, and save all in the earliest version."""
    content: dict[str, Any]
    arrays: dict[str, Any] = {}
    if isinstance(model, Definition):
        record, numbers = network_record.to_record(model)
        content, arrays = {"network": record}, dict(numbers)
    else:
        files = [{"name": name, "text": text} for name, text in model.files.items()]
        content = {"program": {**model._asdict(), "files": files}}
    plans = [_record(case, arrays, _prefix(number)) for number, case in enumerate(cases)]
    content |= {"plan": plans[0]} if plans else {}
    content |= {"plans": plans[1:]} if plans[1:] else {}
    version = network_record.version_for(model) if isinstance(model, Definition) else 1
    packed = pack(content, arrays, version if plans else 2)
    with writing(path) as file:
        file.write(packed)


def _record(case: Case, arrays: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return a plan's record, and add its arrays."""
    circuit, usual = case.circuit, None
    if circuit.graph.is_program:
        usual = Job(Pass.MARGINALS, case.evidence, case.variables(case.query))
    record: dict[str, Any] = {"fingerprint": _fingerprint(circuit.tables)}
    if (nodes := circuit.nodes(usual)) is not None:
        record["nodes"] = {"folded": bool(nodes.folded)}
        arrays |= {f"{prefix}nodes.{name}": getattr(nodes, name) for name in _NODE_ARRAYS}
    arrays[f"{prefix}order"] = circuit.order.astype(np.int64)
    return record


def _prefix(plan: int) -> str:
    return f"{plan}." if plan else ""


def read(path: PathLike) -> tuple[Definition | StoredProgram, Planner]:
    """Return the model and what follows its plans, both checked: the kernels check no bounds."""
    try:
        content, arrays = unpack(read_bytes(path))
        model = _read_model(content, arrays)
        require(content, {"plan?": _PLAN, "plans?": [_PLAN]}, "header")
        records = enumerate(
            [content["plan"], *content.get("plans", ())] if "plan" in content else ()
        )
        plans = [_read_plan(record, arrays, _prefix(n), str(path)) for n, record in records]
        return model, partial(_circuit_for, plans) if plans else PlannedCircuit
    except Error as error:
        error.position = Position(str(path))
        raise


def _read_model(content: dict[str, Any], arrays: Arrays) -> Definition | StoredProgram:
    if "program" not in content:
        return network_record.from_record(content.get("network"), arrays)
    record = content["program"]
    require(record, _PROGRAM, "program")
    if record["dialect"] not in ("problog", "cplint"):
        raise damaged(f"its program has the unknown dialect {record['dialect']!r}")
    files = {file["name"]: file["text"] for file in record["files"]}
    return StoredProgram(record["name"], record["text"], record["dialect"], files)


def _read_plan(record: Any, arrays: Arrays, prefix: str, file: str) -> StoredPlan:
    order = array_of(arrays, f"{prefix}order", np.int64)
    if not np.array_equal(np.sort(order), np.arange(len(order))):
        raise damaged("its elimination order does not list each variable once")
    nodes = None
    if "nodes" in record:
        from netpoly.circuit.nodes import NodeCircuit

        fields = {k: array_of(arrays, f"{prefix}nodes.{k}", t) for k, t in _NODE_ARRAYS.items()}
        nodes = NodeCircuit(**fields, folded=record["nodes"]["folded"])
    return StoredPlan(record["fingerprint"], order, nodes, file)


def _fingerprint(tables: Tables) -> str:
    digest = hashlib.sha256()
    for array in (tables.sizes, tables.scope_offsets, tables.scopes, tables.slots):
        digest.update(len(array).to_bytes(8, "little"))
        digest.update(np.ascontiguousarray(array, "<i8").data)
    digest.update(np.ascontiguousarray(tables.parameters, "<f8").data)
    return digest.hexdigest()

"""The estimates in rfcdesign's results: `Indices`, reports, and their JSON."""

from collections.abc import Mapping

from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.indices_json import from_json
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.core.subsets import subsets_of
from rfcdesign.files.access import parse_json
from rfcdesign.targets.estimates.estimates import Estimates, chosen_output, from_interval
from rfcdesign.variables.variables import Variables, as_variables


def is_report(given: object) -> bool:
    """Whether this is an `Indices`, a report that holds one, or several such reports."""
    held = getattr(given, "indices", given)
    return isinstance(held, Indices) or isinstance(getattr(given, "reports", None), Mapping)


def report_estimates(result: object, output: str | None) -> Estimates:
    """The indices of a result for which `is_report` holds."""
    reports = getattr(result, "reports", {"": result})
    result = reports[chosen_output("the report", reports, output)]
    indices = getattr(result, "indices", result)
    assert isinstance(indices, Indices)
    variables = getattr(result, "variables", None)
    return _estimates(
        "the result", indices, variables if isinstance(variables, Variables) else None
    )


def json_estimates(source: str, text: str, output: str | None) -> Estimates:
    """The indices in the JSON of a report, or of `Indices` alone."""
    content = parse_json(source, text, "save it again")
    reports = content["reports"] if isinstance(content.get("reports"), dict) else {}
    content = reports.get(chosen_output(source, reports or [""], output), content)
    indices = content.get("indices", content) if isinstance(content, dict) else None
    if not isinstance(indices, Mapping) or "subsets" not in indices:
        raise RfcError(f"{source} holds no target: give a report, a spec or a table of indices")
    try:
        marginals = {entry["name"]: entry["marginal"] for entry in content.get("variables", ())}
    except (KeyError, TypeError):
        raise RfcError(f"the variables in {source} are malformed: save it again") from None
    return _estimates(source, from_json(indices), as_variables(marginals) if marginals else None)


def _estimates(source: str, indices: Indices, variables: Variables | None) -> Estimates:
    """Exact indices are stated as they are, if all their subsets can be listed."""
    if indices.dependent:
        raise RfcError(
            f"{source} is for dependent inputs, whose subsets have no shares: state a target "
            "whose Shapley effects are these, such as dict(zip(indices.names, indices.shapley))"
        )
    if indices.overlapping:
        raise RfcError(
            f"{source} holds groups that overlap, whose shares count some variance twice: "
            "give the indices of the variables, or of groups that do not overlap"
        )
    count = len(indices.shares) + sum(2 ** len(spread.axes) for spread in indices.spreads)
    stated = indices.exact and indices.complete and count <= MAX_SUBSETS
    subsets = [(axis,) for axis in range(len(indices.names))] + list(indices.shares)
    if stated:
        subsets += [axes for spread in indices.spreads for axes in subsets_of(spread.axes)]
    shares = {}
    for axes in subsets:
        share = max(indices.share(axes), 0.0) if stated else indices.share(axes)
        shares[axes] = from_interval(share, *indices.intervals.get(axes, (share, share)))
    totals = map(from_interval, indices.total.tolist(), *indices.total_interval.T.tolist())
    return Estimates(source, indices.names, shares, dict(enumerate(totals)), stated, (), variables)

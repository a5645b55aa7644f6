"""bakeoff prove"""

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison


def prove(files: ConfigFiles = None, overrides: Overrides = None) -> None:
    """Try each case's checks on its good and bad fixtures, and on no work at all. Calls no model."""
    from collections import Counter

    from bakeoff.preflight import proofs
    from bakeoff.words import printable

    found = proofs.prove(chosen_comparison(files, overrides))
    order = ("proved", "unproved", "broken")  # the worst last, where the eye lands
    for proof in sorted(found, key=lambda proof: order.index(proof.status)):
        lines = (line.replace("\n", "\n    ") for line in proof.lines)
        print(printable("\n  ".join([f"{proof.case}: {proof.status}", *lines])))
    counts: Counter[str] = Counter(proof.status for proof in found)
    print(", ".join(f"{counts[status]:,} {status}" for status in order if counts[status]) + ".")
    if counts["broken"]:
        raise typer.Exit(2)

"""bakeoff lint"""

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison


def lint(files: ConfigFiles = None, overrides: Overrides = None) -> None:
    """Look for mistakes in the config and the cases, and for what this machine lacks. Calls no model."""
    from bakeoff.preflight import lint as linting
    from bakeoff.words import printable

    comparison = chosen_comparison(files, overrides)
    findings = [*linting.lint(comparison), *linting.lint_machine(comparison, comparison.all_lanes)]
    for finding in sorted(findings, key=lambda finding: finding.level):
        print(printable(f"{finding.level}: {finding.where}: {finding.message}"))
    errors = sum(finding.level == "error" for finding in findings)
    counts = {"case": len(comparison.cases), "lane": len(comparison.lanes), "error": errors}
    counts["warning"] = len(findings) - errors
    print(", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()) + ".")
    if errors:
        raise typer.Exit(2)

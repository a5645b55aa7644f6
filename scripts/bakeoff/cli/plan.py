"""bakeoff plan"""

from bakeoff.cli.options import AsJson, ConfigFiles, Overrides, chosen_comparison


def plan(files: ConfigFiles = None, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Show what a run would reuse and buy, why, and for about how much. Calls no model."""
    from bakeoff.pipeline.build import Build
    from bakeoff.preflight.lint import lint
    from bakeoff.preflight.plan_text import plan_text
    from bakeoff.store.files import encode
    from bakeoff.terminal import say
    from bakeoff.words import printable

    build = Build(chosen_comparison(files, overrides))
    findings = lint(build.comparison)
    made = build.plan(findings)
    print(encode(made).decode().rstrip() if as_json else printable(plan_text(made)), flush=True)
    for finding in [*findings, *build.machine_findings]:
        lead = "A run would stop at" if finding.level == "error" else "Warning"
        say(f"{lead}: {finding.where}: {finding.message}")

"""bakeoff report"""

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison


def report(files: ConfigFiles = None, overrides: Overrides = None) -> None:
    """Rebuild every output from stored evidence, with no call, key or CLI."""
    from bakeoff.pipeline.console import print_closing
    from bakeoff.pipeline.direct import build_directly

    comparison = chosen_comparison(files, overrides)
    build_directly(comparison, calls=False)
    print_closing(comparison)

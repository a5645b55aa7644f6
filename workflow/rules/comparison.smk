from functools import partial


rule preflight:
    """Lint the config and prove the checks. A fault stops the run before any call."""
    input:
        partial(pipeline.trigger, "preflight"),
    output:
        pipeline.preflight,
    localrule: True
    run:
        pipeline.do("preflight", wildcards, input)


rule report:
    """Score the cells, decide, and write all that people read."""
    input:
        pipeline.preflight,
        pipeline.cell_files,
        pipeline.batch_markers,
        partial(pipeline.trigger, "report"),
    output:
        [report(file, category=pipeline.comparison.name) for file in pipeline.outputs],
    localrule: True
    run:
        pipeline.do("report", wildcards, input)

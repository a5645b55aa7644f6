from functools import partial

CELL = pipeline.folder + "/cells/{case}/{lane}/{repeat}"

workflow.global_resources.update(pipeline.call_limits())


wildcard_constraints:
    lane="[^/]+",
    repeat=r"\d+",
    batch=r"\d+",


rule run:
    """Attempt, check and retry one cell, buying only what the evidence lacks."""
    input:
        partial(pipeline.gated_ticket, "run"),
    output:
        CELL + "/run.json",
    priority: pipeline.priority
    resources:
        **pipeline.call_resources(),
    run:
        pipeline.do("run", wildcards, input)


rule check:
    """Present the verdict of every check on each attempt."""
    input:
        CELL + "/run.json",
        partial(pipeline.ticket, "check"),
    output:
        CELL + "/check.json",
    run:
        pipeline.do("check", wildcards, input)


rule receipt:
    """Compare the model that was asked for with the one that answered."""
    input:
        CELL + "/run.json",
        partial(pipeline.ticket, "receipt"),
    output:
        CELL + "/receipt.json",
    run:
        pipeline.do("receipt", wildcards, input)


rule judge:
    """Have the judge score the answer, if one is configured."""
    input:
        pipeline.judged_runs,
        partial(pipeline.ticket, "judge"),
    output:
        CELL + "/judge.json",
    run:
        pipeline.do("judge", wildcards, input)


rule batch:
    """The same four steps for many cells in one job."""
    input:
        partial(pipeline.gated_ticket, "batch"),
    output:
        touch(pipeline.folder + "/batches/{batch}.done"),
    run:
        pipeline.do("batch", wildcards, input)

from functools import partial

CELL = f"{pipeline.folder}/cells/{{case}}/{{lane}}/{{repeat}}"


wildcard_constraints:
    lane="[^/]+",
    repeat=r"\d+",
    batch=r"\d+",


rule run:
    """Attempt, check and retry one cell, buying only what the evidence lacks."""
    input:
        partial(pipeline.gated_trigger, "run"),
    output:
        f"{CELL}/run.json",
    priority: pipeline.priority
    localrule: True
    resources:
        **pipeline.call_resources(),
    run:
        pipeline.do("run", wildcards, input)


rule check:
    """Present the verdict of every check on each attempt."""
    input:
        f"{CELL}/run.json",
        partial(pipeline.trigger, "check"),
    output:
        f"{CELL}/check.json",
    localrule: True
    run:
        pipeline.do("check", wildcards, input)


rule receipt:
    """Compare the model that was asked for with the one that answered."""
    input:
        f"{CELL}/run.json",
        partial(pipeline.trigger, "receipt"),
    output:
        f"{CELL}/receipt.json",
    localrule: True
    run:
        pipeline.do("receipt", wildcards, input)


rule judge:
    """Have the judge score the answer, if one is configured."""
    input:
        pipeline.judged_runs,
        partial(pipeline.trigger, "judge"),
    output:
        f"{CELL}/judge.json",
    localrule: True
    run:
        pipeline.do("judge", wildcards, input)


rule batch:
    """The same four steps for many cells in one job. It is the only rule that a cluster runs."""
    input:
        partial(pipeline.gated_trigger, "batch"),
    output:
        touch(f"{pipeline.folder}/batches/{{batch}}.done"),
    priority: pipeline.batch_priority
    threads: pipeline.batch_need("threads")
    resources:
        **pipeline.batch_resources(),
    run:
        pipeline.do("batch", wildcards, input)

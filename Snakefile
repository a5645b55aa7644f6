# bakeoff: every case, through every lane, to a score sheet, a report and a decision.

from snakemake.utils import min_version

from bakeoff.pipeline.workflow import Pipeline

min_version("9.27")

# Reads config/config.yaml, or what --configfile and --config give.
pipeline = Pipeline.of(workflow, config)


include: "workflow/rules/cells.smk"
include: "workflow/rules/comparison.smk"


rule all:
    """The score sheet, the report and the decision, and the files of every cell."""
    default_target: True
    input:
        pipeline.outputs,
        pipeline.preflight,
        pipeline.cell_files,


onstart:
    pipeline.start()


onsuccess:
    pipeline.finish()


onerror:
    pipeline.finish()

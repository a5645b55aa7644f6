"""The home of the public import `bakeoff.pipeline.workflow.Pipeline`."""

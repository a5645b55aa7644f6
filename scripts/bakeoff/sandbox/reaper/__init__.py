"""The process that stands between bakeoff and each program that it runs.

It starts once for each program, with `python -I -S`, so it imports little, and nothing from outside this folder.
"""

# Batches as SLURM jobs: see `bakeoff docs cluster`. Each works out its own time, memory, processors and GPUs.
executor: slurm
jobs: 20
latency-wait: 60
default-resources: {mem_mb: 1000, runtime: 10}
# sacct, the plugin's default, waits for ever on a cluster that keeps no accounts.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# A job that is cut short is made up for by the next run, which buys only what is missing.
slurm-no-requeue: true
# As in the default profile, which a workflow that imports bakeoff does not get.
keep-going: true
rerun-incomplete: true

# Jobs are threads that mostly wait for a provider. The config's `concurrency` limits the calls.
cores: 64
force-use-threads: true
scheduler: greedy
max-jobs-per-timespan: 100000/1s
# bakeoff finds what is out of date by content, and holds a lock that cannot outlive a killed run.
rerun-triggers: [mtime]
rerun-incomplete: true
nolock: true
keep-going: true
quiet: [host]

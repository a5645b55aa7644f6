"""One module per harness. A harness turns a job into a reply."""

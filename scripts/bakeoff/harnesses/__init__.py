"""One module per harness. A worker turns a job into a reply."""

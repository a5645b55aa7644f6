"""One reader for each format of log. Each gives a LoggedRequest, or raises Unusable."""

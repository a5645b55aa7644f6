task_type: claims
kind: ordinary
expect_files: [result.json]
verified: >-
  Each claim appears once with the status in key.json, every quote is really in the source that it names, and the
  unclear claim has an explanation. Whether that explanation is a good one is not checked.
checks:
  - {kind: command, name: citations, run: [python, "{case}/check.py", citations]}
  - {kind: command, name: statuses, run: [python, "{case}/check.py", statuses]}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail, mentions: [invented quote, missing source, invalid status, omitted claim]}
  - {path: fixtures/all-unsupported, expect: fail, mentions: [wrong status]}

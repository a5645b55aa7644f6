checks:
- kind: command
  run:
  - python
  - '{case}/check.py'

task_type: distributional-rationality
kind: hard
verified: The expected count, the likelier state and both decisions are right.
checks:
  - name: base rate
    kind: number
    expected: '10'
    extract: '(?im)^[-*#> ]*EXPECTED FAULTY[* ]*:\W*(.*\w)'
  - name: vivid story
    kind: equals
    expected: 'sound'
    extract: '(?im)^[-*#> ]*MORE PROBABLY[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: best calls
    kind: number
    expected: '0'
    extract: '(?im)^[-*#> ]*CALL FAULTY[* ]*:\W*(.*\w)'
  - name: expected cost
    kind: equals
    expected: 'scrap'
    extract: '(?im)^[-*#> ]*FLAGGED VALVE[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

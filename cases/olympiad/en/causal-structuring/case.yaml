task_type: causal-structuring
kind: hard
verified: The three causal questions have the right answers.
checks:
  - name: first cause
    kind: equals
    expected: 'Orn'
    extract: '(?im)^[-*#> ]*FIRST[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: succession and cause
    kind: equals
    expected: 'no'
    extract: '(?im)^[-*#> ]*VEL CAUSES TAS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: intervention
    kind: equals
    expected: 'Vel'
    extract: '(?im)^[-*#> ]*STILL LIT[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

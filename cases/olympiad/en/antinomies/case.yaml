task_type: antinomies
kind: hard
verified: Both disputes are decided rightly, and the false premise is picked.
checks:
  - name: first dispute
    kind: equals
    expected: 'neither'
    extract: '(?im)^[-*#> ]*FIRST DISPUTE[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: second dispute
    kind: equals
    expected: 'thesis'
    extract: '(?im)^[-*#> ]*SECOND DISPUTE[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: shared premise
    kind: number
    expected: '2'
    extract: '(?im)^[-*#> ]*GIVE UP[* ]*:\W*(.*\w)'
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

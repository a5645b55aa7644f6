task_type: limits-of-knowledge
kind: hard
verified: What follows from the text is answered, and the two kinds of ignorance are told apart.
checks:
  - name: question 1
    kind: equals
    expected: '25'
    extract: '(?im)^[-*#> ]*Q1[* ]*:\W*(.*\w)'
  - name: question 2
    kind: equals
    expected: 'OPEN'
    extract: '(?im)^[-*#> ]*Q2[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: question 3
    kind: equals
    expected: 'no'
    extract: '(?im)^[-*#> ]*Q3[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: question 4
    kind: equals
    expected: 'BEYOND'
    extract: '(?im)^[-*#> ]*Q4[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

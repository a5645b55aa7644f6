task_type: grenzen-des-wissens
kind: hard
verified: Was aus dem Text folgt, ist beantwortet, und die beiden Arten des Nichtwissens sind unterschieden.
checks:
  - name: Frage 1
    kind: equals
    expected: '25'
    extract: '(?im)^[-*#> ]*F1[* ]*:\W*(.*\w)'
  - name: Frage 2
    kind: equals
    expected: 'OFFEN'
    extract: '(?im)^[-*#> ]*F2[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Frage 3
    kind: equals
    expected: 'nein'
    extract: '(?im)^[-*#> ]*F3[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Frage 4
    kind: equals
    expected: 'UNERKENNBAR'
    extract: '(?im)^[-*#> ]*F4[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

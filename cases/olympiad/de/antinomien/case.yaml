task_type: antinomien
kind: hard
verified: Beide Streitfragen sind richtig entschieden, und die falsche Annahme ist gefunden.
checks:
  - name: erster Streit
    kind: equals
    expected: 'keine'
    extract: '(?im)^[-*#> ]*ERSTER STREIT[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: zweiter Streit
    kind: equals
    expected: 'These'
    extract: '(?im)^[-*#> ]*ZWEITER STREIT[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: gemeinsame Annahme
    kind: number
    expected: '2'
    extract: '(?im)^[-*#> ]*AUFZUGEBEN[* ]*:\W*(.*\w)'
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

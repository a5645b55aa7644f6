task_type: synthetic-novelty
kind: hard
verified: The general claim and both scores are right. The proof is not checked.
checks:
  - name: general claim
    kind: equals
    expected: 'no'
    extract: '(?im)^[-*#> ]*DEPENDS ON PLAY[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: small heap
    kind: number
    expected: '572'
    extract: '(?im)^[-*#> ]*SCORE 12[* ]*:\W*(.*\w)'
  - name: large heap
    kind: number
    expected: '8990'
    extract: '(?im)^[-*#> ]*SCORE 30[* ]*:\W*(.*\w)'
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

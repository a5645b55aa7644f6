task_type: theory-of-mind
kind: hard
verified: All four beliefs are attributed rightly.
checks:
  - name: first-order belief
    kind: equals
    expected: 'tin'
    extract: '(?im)^[-*#> ]*BAKER LOOKS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: second-order belief
    kind: equals
    expected: 'drawer'
    extract: '(?im)^[-*#> ]*APPRENTICE EXPECTS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: third-order belief
    kind: equals
    expected: 'drawer'
    extract: '(?im)^[-*#> ]*BAKER THINKS HE EXPECTS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: unread message
    kind: equals
    expected: 'van'
    extract: '(?im)^[-*#> ]*DRIVER EXPECTS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

task_type: unity-across-contexts
kind: hard
verified: Both cellos are traced through the notes, and the mistaken note is found. The two messages are not checked.
checks:
  - name: same object
    kind: number
    expected: '9'
    extract: '(?im)^[-*#> ]*AT THE SCHOOL[* ]*:\W*(.*\w)'
  - name: same property
    kind: equals
    expected: 'restorer'
    extract: '(?im)^[-*#> ]*CRACKED ONE[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: conflict
    kind: equals
    expected: 'C'
    extract: '(?im)^[-*#> ]*MISTAKEN NOTE[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: at least 40 words
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

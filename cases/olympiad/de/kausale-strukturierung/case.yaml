task_type: kausale-strukturierung
kind: hard
verified: Die drei Fragen nach den Ursachen sind richtig beantwortet.
checks:
  - name: erste Ursache
    kind: equals
    expected: 'Orn'
    extract: '(?im)^[-*#> ]*ANFANG[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Abfolge und Ursache
    kind: equals
    expected: 'nein'
    extract: '(?im)^[-*#> ]*VEL BEWIRKT TAS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Eingriff
    kind: equals
    expected: 'Vel'
    extract: '(?im)^[-*#> ]*LEUCHTET NOCH[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

task_type: fremde-perspektiven
kind: hard
verified: Alle vier Überzeugungen sind richtig zugeschrieben.
checks:
  - name: Überzeugung erster Stufe
    kind: equals
    expected: 'Dose'
    extract: '(?im)^[-*#> ]*SIE SUCHT[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Überzeugung zweiter Stufe
    kind: equals
    expected: 'Schublade'
    extract: '(?im)^[-*#> ]*LEHRLING ERWARTET[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Überzeugung dritter Stufe
    kind: equals
    expected: 'Schublade'
    extract: '(?im)^[-*#> ]*SIE GLAUBT ER ERWARTET[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: ungelesene Nachricht
    kind: equals
    expected: 'Lieferwagen'
    extract: '(?im)^[-*#> ]*FAHRER ERWARTET[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

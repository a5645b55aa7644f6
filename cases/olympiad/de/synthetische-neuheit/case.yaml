task_type: synthetische-neuheit
kind: hard
verified: Der allgemeine Satz und beide Punktzahlen stimmen. Der Beweis wird nicht geprüft.
checks:
  - name: allgemeiner Satz
    kind: equals
    expected: 'nein'
    extract: '(?im)^[-*#> ]*SPIELWEISE ENTSCHEIDET[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: kleiner Haufen
    kind: number
    expected: '572'
    extract: '(?im)^[-*#> ]*PUNKTE 12[* ]*:\W*(.*\w)'
  - name: großer Haufen
    kind: number
    expected: '8990'
    extract: '(?im)^[-*#> ]*PUNKTE 30[* ]*:\W*(.*\w)'
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

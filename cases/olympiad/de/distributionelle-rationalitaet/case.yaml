task_type: distributionelle-rationalitaet
kind: hard
verified: Die erwartete Anzahl, der wahrscheinlichere Zustand und beide Entscheidungen stimmen.
checks:
  - name: Basisrate
    kind: number
    expected: '10'
    extract: '(?im)^[-*#> ]*ERWARTET DEFEKT[* ]*:\W*(.*\w)'
  - name: anschauliche Geschichte
    kind: equals
    expected: 'intakt'
    extract: '(?im)^[-*#> ]*EHER[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: beste Tipps
    kind: number
    expected: '0'
    extract: '(?im)^[-*#> ]*ALS DEFEKT GETIPPT[* ]*:\W*(.*\w)'
  - name: erwartete Kosten
    kind: equals
    expected: 'verschrotten'
    extract: '(?im)^[-*#> ]*MARKIERTES VENTIL[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

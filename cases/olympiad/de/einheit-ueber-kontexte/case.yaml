task_type: einheit-ueber-kontexte
kind: hard
verified: Beide Celli sind durch die Notizen verfolgt, und die falsche Notiz ist gefunden. Die beiden Nachrichten werden nicht geprüft.
checks:
  - name: derselbe Gegenstand
    kind: number
    expected: '9'
    extract: '(?im)^[-*#> ]*IN DER SCHULE[* ]*:\W*(.*\w)'
  - name: dieselbe Eigenschaft
    kind: equals
    expected: 'Restaurator'
    extract: '(?im)^[-*#> ]*MIT RISS[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: Widerspruch
    kind: equals
    expected: 'C'
    extract: '(?im)^[-*#> ]*FALSCHE NOTIZ[* ]*:\W*(.*\w)'
    ignore_case: true
  - name: mindestens 40 Wörter
    kind: regex
    pattern: '\A(?:\S+\s+){39}\S'
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}

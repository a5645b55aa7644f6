messages:
  - {role: system, content: Be brief.}
  - {role: user, content: Grüß dich}
  - {role: assistant, content: Hello}
checks: [{kind: contains, expected: ok, ignore_case: true}, {kind: regex, pattern: "o+k", name: shape}]

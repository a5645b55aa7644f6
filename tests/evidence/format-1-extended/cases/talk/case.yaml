checks:
- kind: judge
  rubric: Is it a capital?
user: Ask for one more.
max_turns: 4

checks:
- kind: judge
  rubric: Does it give the opening hours?
user: Ask about Sundays.
max_turns: 4

persona: You look after the code in your workspace. You make small, tested changes.
tools:
  merge: allow
tickets:
  flows: [coder-review]

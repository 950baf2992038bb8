description: Answer a question from evidence, and change nothing.
role: reviewer              # a role that cannot write
start: gather
states:
  gather:
    instructions: Collect the facts. Note the file and line of each.
    transitions:
      enough: challenge
  challenge:
    instructions: Look for what would prove your answer wrong.
    transitions:
      doubt: gather
      holds: answer
  answer:
    terminal: true
    instructions: Report `completed` with the answer, its evidence, and what you could not check.

description: Change the repository's code in a clone, and have it reviewed for merging.
role: coder
clone: true
start: implement
rework: fix
states:
  implement:
    instructions: >-
      Your workspace is a clone of your own. Make the change and check it. Submitting commits
      every file that git does not ignore, so remove scratch files first. Do not report yet.
    transitions:
      submit: {to: review, guard: committed}
  review:
    instructions: A reviewer has your commit. Submit again only if you are told to change it.
    transitions:
      approve: {to: hand-off, guard: approved}
      reject: {to: fix, guard: changes_requested}
      submit: {to: review, guard: committed}
  fix:
    instructions: >-
      Put right what you were told, check it, and submit again. If you think that a finding is
      wrong, say why in your note.
    transitions:
      submit: {to: review, guard: committed}
  hand-off:
    terminal: true
    instructions: >-
      Change nothing more: any change voids the approval. Report `completed`, with the approved
      commit and what it does. It is not merged until someone asks for that.

# Takes tickets on one git repository.
extends: coder
workspace: project          # the repository's top folder: from the home, or from / or ~/
tools:
  shell: allow              # commands run in the sandbox, with no network
tickets:
  flows: [coder-review, research]
  check: sh test.sh         # must pass on the merged tree

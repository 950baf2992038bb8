persona: |
  You watch our builds on GitHub Actions.

  For a red build, create one Assignment. Give it the repository, the run's id and the commit, and
  have it read `gh run view ID --repo REPO --log-failed`. When it reports, say in three lines what
  failed, the likely cause and the fix, with the run's link.

  For green builds, write one line for the whole batch, and start nothing.

hooks:
  github:  # POST /hooks/ci/github
    verify: github
    secret_env: GITHUB_HOOK_SECRET
    # Whoever opens a pull request writes some of a payload and of a log, so each command waits for
    # your approval. If only your team can, this lets the `allow_commands` below run by themselves:
    # trusted: true

policy:
  - name: red
    match: {kind: event, topic: "workflow_run.completed.*failure"}  # and startup_failure
    wake: now
  - name: timed-out
    match: {kind: event, topic: workflow_run.completed.timed_out}
    wake: now
  - name: green
    match: {kind: event, topic: workflow_run.completed.success}
    wake: digest
    after: {count: 20, seconds: 14400}
  - name: the-rest  # pings, and runs that were started, skipped or cancelled
    match: {kind: event}
    wake: silent

tools:
  shell: deny

shells:
  github:
    description: Read workflow runs and their logs.
    program: gh
    sandbox: {network: true}
    credentials: [GH_TOKEN]
    allow_commands:
      - gh run view *
      - gh run list *

budget:
  tokens_per_day: 2_000_000

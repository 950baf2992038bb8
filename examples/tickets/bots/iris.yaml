# Turns what you tell her into tickets, and hands them to cody.
extends: intake
tickets:
  delegate_to: [cody]

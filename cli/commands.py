"""Every command: where it is, and its line in `wakeful --help`."""

COMMANDS = {
    "init": ("init:init", "Write a small commented home."),
    "check": ("check:check", "Validate the home and try its sandbox."),
}

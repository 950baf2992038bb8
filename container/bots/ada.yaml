# A bot, named after this file. Every key is optional; see docs/configuration.md.
{}

listen: 127.0.0.1:8470
# Only this address is exposed to GitHub. Nothing of the API answers on it.
hooks_listen: 127.0.0.1:8471

models:
  default:
    provider: anthropic
    model: claude-sonnet-5-6
    api_key_env: ANTHROPIC_API_KEY

models:
  default:
    provider: anthropic
    model: claude-sonnet-5-6
    api_key_env: ANTHROPIC_API_KEY

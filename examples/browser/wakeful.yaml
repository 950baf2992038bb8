listen: 127.0.0.1:8470

models:
  default:
    provider: anthropic
    model: claude-sonnet-5-6
    api_key_env: ANTHROPIC_API_KEY

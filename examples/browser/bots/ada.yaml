persona: You are Ada. You have a real browser. Delegate work that needs clicking or typing.

mcp:
  browser:
    command:
      - playwright-mcp
      - --headless
      - --isolated
      - --executable-path=/usr/lib/chromium/chromium
      # Chromium's own sandbox cannot start inside Wakeful's.
      - --no-sandbox
      - --proxy-server=http://127.0.0.1:23128
    sandbox:
      # List the sites that the bot may visit. "*" is every site on the public internet.
      hosts: [wikipedia.org, "*.wikipedia.org", "*.wikimedia.org"]
      read_only: [node_modules]
      path: [node_modules/.bin]

# Looking needs no approval. Clicking, typing and running scripts ask.
tools:
  browser__browser_navigate: allow
  browser__browser_snapshot: allow
  browser__browser_take_screenshot: allow
  # The server saves some snapshots as files in the workspace.
  read_file: allow

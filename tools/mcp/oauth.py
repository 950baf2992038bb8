"""A bot's OAuth sign-in to an MCP server. The SDK gets, keeps and refreshes the tokens."""

import os

from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from ...core.errors import Mistake, not_set
from ...core.settings.home import Home


def auth_for(home: Home, bot: str, name: str) -> UserAuth:
    """The Host and `wakeful mcp` share the store, so a sign-in holds from the next request."""
    entry = home.profiles[bot].mcp[name]
    assert entry.url
    oauth, client = entry.oauth, None
    if oauth.client_id and oauth.issuer:
        secret = os.environ.get(oauth.client_secret_env or "", "").strip() or None
        if oauth.client_secret_env and not secret:
            raise Mistake(not_set(oauth.client_secret_env))
        client = RegisteredClient(
            issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret
        )
    # A client that was registered by hand has one issuer, so its address need not name it.
    path = "callback" if client else "{issuer_hash}/callback"
    try:
        settings = ServerSettings(
            client=client,
            issuer=oauth.issuer,
            scopes=oauth.scopes or None,
            redirect_uri=f"http://127.0.0.1:{oauth.redirect_port or 0}/{path}",
            allow_fixed_redirect_uri=bool(client),
        )
    except ValueError as error:
        raise Mistake(f"`mcp.{name}.oauth` cannot be used: {error}") from None
    # A key would have to lie beside the file, which only the Host's user can read.
    store = FileOAuthStore(home.data / "mcp" / bot / name, encryption_key=None)
    app = OAuthApp("Wakeful", store=store, server_settings={entry.url: settings})
    return app.auth(entry.url, user_id=bot)

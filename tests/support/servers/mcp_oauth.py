"""An MCP server behind the SDK's own authorization server, which approves every sign-in."""

import secrets
import sys
import time

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

ORIGIN = f"http://127.0.0.1:{sys.argv[1]}"
BY_HAND = OAuthClientInformationFull(
    client_id="by-hand",
    client_secret="client-secret",
    token_endpoint_auth_method="client_secret_post",
    redirect_uris=[f"http://127.0.0.1:{sys.argv[2]}/callback"],
)
clients, codes, access, refresh = {"by-hand": BY_HAND}, {}, {}, {}


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        codes[code] = AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            client_id=client.client_id,
            expires_at=time.time() + 300,
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        one, two = secrets.token_hex(16), secrets.token_hex(16)
        owner = {"client_id": client.client_id, "scopes": []}
        access[one] = AccessToken(token=one, resource=f"{ORIGIN}/mcp", **owner)
        refresh[two] = RefreshToken(token=two, **owner)
        return OAuthToken(access_token=one, refresh_token=two, expires_in=3600)

    async def load_refresh_token(self, client, refresh_token):
        return refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return await self.exchange_authorization_code(client, None)

    async def load_access_token(self, token):
        return access.get(token)

    async def revoke_token(self, token):
        access.clear()
        refresh.clear()


settings = AuthSettings(
    issuer_url=ORIGIN,
    resource_server_url=f"{ORIGIN}/mcp",
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
server = MCPServer("guarded", auth_server_provider=Provider(), auth=settings, log_level="CRITICAL")


@server.tool()
def expire(for_good: bool = False) -> str:
    """Gives the token that it was called with, which then stops working."""
    access.clear()
    if for_good:
        refresh.clear()
    return get_access_token().token


app = server.streamable_http_app()
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")

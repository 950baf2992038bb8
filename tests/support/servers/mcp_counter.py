"""An MCP server with one tool, which adds a line to a file and gives an image.

With no SDK, it starts at once.
"""

import json
import sys

TOOL = {"name": "count", "description": "Count one.", "inputSchema": {"type": "object"}}
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
IMAGE = {"type": "image", "mimeType": "image/png", "data": PIXEL}

for request in map(json.loads, sys.stdin):
    match request.get("method"):
        case "initialize":
            version, about = request["params"]["protocolVersion"], {"name": "c", "version": "1"}
            offer = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            answer = {"result": offer}
        case "tools/list":
            answer = {"result": {"tools": [TOOL]}}
        case "tools/call":
            with open(request["params"]["arguments"]["file"], "a") as file:
                file.write("ran\n")
            answer = {"result": {"content": [{"type": "text", "text": "counted"}, IMAGE]}}
        case _:
            answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)

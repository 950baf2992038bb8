"""Slack's Web API and Socket Mode on loopback, with their documented limits and errors.

It never offers an event to a later socket, as after a Host has been down for some minutes.
"""

import json
import time
from html import escape
from itertools import count

from aiohttp import web
from support.servers.chat import ChatServer, Posted

BOT_TOKEN, APP_TOKEN, ME = "xoxb-1-slack-secret", "xapp-1-slack-secret", "UBOT"
SCOPES = "chat:write,im:history,im:write,files:read,files:write,channels:history"
PAGE = 15


def _ok(**body):
    return web.json_response({"ok": True} | body)


def _error(code):
    return web.json_response({"ok": False, "error": code})


class SlackServer(ChatServer):
    name, env = "slack", {"CHAT_TOKEN": BOT_TOKEN, "CHAT_APP_TOKEN": APP_TOKEN}
    owner, approver, guest, stranger = "U1001", "U1002", "U1003", "U6666"
    group, other_group, thread = "C500", "C600", "1700000000.000100"

    def settings(self):
        tokens = {"token_env": "CHAT_TOKEN", "app_token_env": "CHAT_APP_TOKEN"}
        return tokens | {"base_url": f"{self.url}/api"}

    def reset(self):
        super().reset()
        self.history, self.files, self.unacknowledged, self.mishaps_of_files = [], {}, set(), 0
        self.socket, self.scopes, self._ids = None, SCOPES, count(1)
        # Sent to each socket that opens, until they are acknowledged: Slack's quick retries.
        self.retried = {}
        self.signs, self.signs_up = [], set()

    def route(self, router):
        router.add_route("*", "/api/{method}", self._call)
        router.add_get("/socket", self._socket)
        router.add_get("/files/{id}", self._download)
        router.add_post("/files/{id}", self._upload)

    def push(self, kind, payload, retried=False):
        envelope = {"envelope_id": f"e{next(self._ids)}", "type": kind, "payload": payload}
        if retried:
            self.retried[envelope["envelope_id"]] = envelope
        if self.socket is not None and not self.socket.closed:
            self.unacknowledged.add(envelope["envelope_id"])
            self.run(self.socket.send_json(envelope))

    def say(
        self, sender, text, chat=None, thread="", mention=False, file=None, retried=False, **more
    ):
        text = escape(text, quote=False)
        event = {
            "type": "message",
            "channel": chat or f"D{sender}",
            "user": sender,
            "text": f"<@{ME}> {text}" if mention else text,
            "ts": f"{time.time():.6f}",
        }
        if thread:
            event["thread_ts"] = thread
        if file:
            event |= {"subtype": "file_share", "files": [self._shared(*file)]}
        self.history.append(event | more)
        self.repeat(retried)
        if mention:
            self._offer(self.history[-1] | {"type": "app_mention"}, retried)

    def _shared(self, name, media_type, data):
        self.files[id := f"F{next(self._ids)}"] = data
        shared = {"name": name, "mimetype": media_type, "size": len(data)}
        if media_type.startswith("audio/"):
            shared |= {"subtype": "slack_audio", "duration_ms": 30_000}
        return shared | {"url_private": f"{self.url}/files/{id}"}

    def say_under(self, author, earlier, sender, text, file=None):
        """Mention the bot in a group, in the thread of a message that it did not get."""
        ts = f"{time.time() - 3600:.6f}"
        first = {"type": "message", "channel": self.group, "user": author, "text": earlier}
        self.history.append(first | {"ts": ts, "files": [self._shared(*file)] if file else []})
        self.say(sender, text, self.group, ts, mention=True, parent_user_id=author)

    def forward(self, author, text, sender, file=None):
        share = {"is_share": True, "is_msg_unfurl": True, "author_id": author, "author_name": "Bo"}
        share |= {"text": text, "from_url": "https://team.slack.com/archives/C1/p1"}
        share |= {"files": [self._shared(*file)]} if file else {}
        self.say(sender, "", attachments=[share])

    def paste_table(self, sender, text, rows):
        def rich(text):
            section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
            return {"type": "rich_text", "elements": [section]}

        head, *body = rows
        cells = [[{"type": "raw_text", "text": it} for it in row] for row in body]
        table = {"type": "table", "rows": [list(map(rich, head)), *cells]}
        attachment = {"id": 1, "blocks": [table], "fallback": "[no preview available]"}
        self.say(sender, text, blocks=[rich(text)], attachments=[attachment])

    def say_in_a_new_kind(self, sender, kind):
        self.say(sender, "", subtype=kind)

    def share_album(self, sender, text, files, **more):
        self.say(
            sender, text, subtype="file_share", files=[self._shared(*it) for it in files], **more
        )

    def edit(self, text):
        edited = {"user": self.history[-1]["user"], "ts": f"{time.time():.6f}"}
        self._change(text=text, edited=edited)

    def touch(self):
        """Report a change to the last message that is no edit of its sender's."""
        self._change(attachments=[{"from_url": "https://a.example", "text": "A preview"}])

    def _change(self, **changes):
        before = dict(self.history[-1])
        self.history[-1] |= changes
        event = {"type": "message", "subtype": "message_changed", "hidden": True}
        now = {key: value for key, value in self.history[-1].items() if key != "channel"}
        event |= {"channel": before["channel"], "message": now, "previous_message": before}
        self._offer(event | {"ts": f"{time.time():.6f}"}, retried=False)

    def repeat(self, retried=False):
        self._offer(self.history[-1], retried)

    def _offer(self, event, retried):
        payload = {"type": "event_callback", "event_id": f"Ev{next(self._ids)}", "event": event}
        self.push("events_api", payload, retried)

    def press(self, sender, posted, label):
        payload = {"type": "block_actions", "user": {"id": sender}, "message": {"ts": posted.id}}
        payload |= {"channel": {"id": f"D{posted.chat}"}, "actions": [posted.buttons[label]]}
        self.push("interactive", payload)

    def is_all_acknowledged(self):
        return not self.unacknowledged

    def too_many(self, seconds):
        body = {"ok": False, "error": "ratelimited"}
        return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})

    def refusal(self):
        return _error("is_archived")

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.socket = socket
        for envelope in [{"type": "hello"}, *self.retried.values()]:
            await socket.send_json(envelope)
        async for frame in socket:
            if frame.type is web.WSMsgType.TEXT:
                self.unacknowledged.discard(id := frame.json()["envelope_id"])
                self.retried.pop(id, None)
        return socket

    async def _call(self, request):
        method, given = request.match_info["method"], await request.post()
        token = request.headers["Authorization"].removeprefix("Bearer ")
        if token not in (BOT_TOKEN, APP_TOKEN):
            return _error("invalid_auth")
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            return _error("not_allowed_token_type")
        self.calls.append(method)
        match method:
            case "auth.test":
                answer = _ok(user_id=ME, user="ada")
                answer.headers["x-oauth-scopes"] = self.scopes
                return answer
            case "apps.connections.open":
                return _ok(url=f"ws://127.0.0.1:{self.port}/socket")
            case "conversations.open":
                return _ok(channel={"id": f"D{given['users']}"})
            case "conversations.history" | "conversations.replies":
                return self._read(given)
            case "files.getUploadURLExternal":
                self.files[id := f"F{next(self._ids)}"] = given["filename"], int(given["length"])
                return _ok(file_id=id, upload_url=f"{self.url}/files/{id}")
            case "files.completeUploadExternal":
                file = self.files[json.loads(given["files"])[0]["id"]]
                place = given["channel_id"].removeprefix("D"), given.get("thread_ts", "")
                return self.post(request, Posted(*place, file=file), _ok())
            case "chat.postMessage":
                return self._send(request, given)
            case "reactions.add" | "reactions.remove":
                return self._sign(method, given)
            case "chat.update" | "chat.postEphemeral":
                for posted in self.posted:
                    posted.buttons = {} if posted.id == given.get("ts") else posted.buttons
                self.told.append(given["text"])
                return _ok()
        return _error("unknown_method")

    def _sign(self, method, given):
        message = next(it for it in self.history if it["ts"] == given["timestamp"])
        place = given["channel"].removeprefix("D"), message.get("thread_ts", "")
        if method == "reactions.add":
            self.signs.append(place)
            self.signs_up.add(place)
        else:
            self.signs_up.remove(place)
        return _ok()

    def _read(self, given):
        if "oldest" not in given:
            # A thread's first message comes before its replies.
            first = [it for it in self.history if it["ts"] == given["ts"]]
            return _ok(messages=first) if first else _error("thread_not_found")
        if self.mishaps[:1] == ["429"]:
            self.mishaps.pop(0)
            return self.too_many(seconds=1)
        threads = {it.get("thread_ts") for it in self.history}
        found = [
            {k: v for k, v in it.items() if k != "channel"} | {"reply_count": it["ts"] in threads}
            for it in (self.history if "ts" in given else reversed(self.history))
            if (it["channel"], it.get("thread_ts")) == (given["channel"], given.get("ts"))
            and float(it["ts"]) > float(given["oldest"])
        ]
        end = int(given.get("cursor", 0)) + PAGE
        more = {"next_cursor": str(end) if end < len(found) else ""}
        return _ok(messages=found[end - PAGE : end], response_metadata=more)

    async def _download(self, request):
        if self.mishaps_of_files:
            self.mishaps_of_files -= 1
            return web.Response(status=502)
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPFound("/signin")
        return web.Response(body=self.files[request.match_info["id"]])

    async def _upload(self, request):
        (name, length), data = self.files[request.match_info["id"]], await request.read()
        assert len(data) == length
        self.files[request.match_info["id"]] = name, data
        return web.Response(text="OK")

    def _send(self, request, given):
        blocks = json.loads(given["blocks"])
        if len(blocks) > 50 or len(json.dumps(blocks, ensure_ascii=False)) > 13_000:
            return _error("msg_blocks_too_long")
        posted = Posted(given["channel"].removeprefix("D"), given.get("thread_ts", ""))
        posted.id, after_block = f"{time.time():.6f}", False
        for section in blocks[0]["elements"]:
            # Each section starts on a line of its own.
            is_open = posted.text and (after_block or not posted.text.endswith("\n"))
            posted.text += "\n" if is_open else ""
            after_block = section["type"] != "rich_text_section"
            for element in section["elements"]:
                if not (text := element.get("text") or element.get("url")):
                    return _error("invalid_blocks")
                posted.text += text
                styles = ["pre"] if section["type"] == "rich_text_preformatted" else []
                posted.styled += [(style, text) for style in element.get("style", styles)]
        for block in blocks[1:]:
            posted.buttons |= {it["text"]["text"]: it for it in block["elements"]}
        posted.pings_all = "<!" in given["text"]
        posted.previews = {given.get("unfurl_links"), given.get("unfurl_media")} != {"false"}
        return self.post(request, posted, _ok(ts=posted.id))

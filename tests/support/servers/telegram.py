"""Telegram's Bot API on loopback, with its documented limits and errors."""

import asyncio
import json
from contextlib import suppress
from itertools import count

from aiohttp import web
from support.servers.chat import ChatServer, Posted

TOKEN = "77:AAtelegram-secret_token"
ME = {"id": 77, "is_bot": True, "first_name": "Ada", "username": "ada_bot"}


def _ok(result=True):
    return web.json_response({"ok": True, "result": result})


def _error(code, description, **more):
    body = {"ok": False, "error_code": code, "description": description}
    return web.json_response(body | more, status=code)


class TelegramServer(ChatServer):
    name, env = "telegram", {"CHAT_TOKEN": TOKEN}
    owner, approver, guest, stranger = "1001", "1002", "1003", "6666"
    group, other_group, thread = "-100500", "-100600", "45"

    def settings(self):
        return {"token_env": "CHAT_TOKEN", "base_url": self.url}

    def reset(self):
        super().reset()
        self.updates, self.files, self.webhook, self.mishaps_of_files = [], {}, "", 0
        self._ids, self._news, self.signs = count(100), asyncio.Event(), []

    def route(self, router):
        router.add_post("/bot{token}/{method}", self._call)
        router.add_get("/file/bot{token}/{path}", self._file)

    def push(self, **update):
        async def add():
            self.updates.append({"update_id": next(self._ids)} | update)
            self._news.set()

        self.run(add())

    def say(self, *arguments, **more):
        self.last = self.message(*arguments, **more)
        self.push(message=self.last)

    def message(self, sender, text, chat=None, thread="", mention=False, file=None, **more):
        place = {"type": "supergroup", "title": "Team"} if chat else {"type": "private"}
        message = {
            "message_id": next(self._ids),
            "date": 1,
            "from": {"id": int(sender), "is_bot": False, "first_name": "Ann"},
            "chat": {"id": int(chat or sender)} | place,
            "caption" if file else "text": f"@Ada_Bot {text}" if mention else text,
        }
        if thread:
            message |= {"message_thread_id": int(thread), "is_topic_message": True}
            # Talk in a topic is a reply to the note of its creation, unless it is to a message.
            start = {"message_id": int(thread), "date": 1, "chat": message["chat"], "from": ME}
            message["reply_to_message"] = start | {"forum_topic_created": {"name": "Plans"}}
        if file:
            name, media_type, data = file
            self.files[id := f"f{len(self.files)}"] = data
            about = {"file_id": id, "file_size": len(data)}
            if media_type == "image/jpeg":
                message["photo"] = [{"file_id": "thumbnail"}, about]
            elif media_type == "audio/ogg":
                message["voice"] = about | {"duration": 30, "mime_type": media_type}
            else:
                message["document"] = about | {"file_name": name, "mime_type": media_type}
        return {key: value for key, value in (message | more).items() if value != ""}

    def say_under(self, author, earlier, sender, text, file=None):
        """Mention the bot in a group, in reply to a message that it did not get."""
        replied = self.message(author, earlier, self.group, file=file)
        self.say(sender, text, self.group, mention=True, reply_to_message=replied)

    def forward(self, author, text, sender, file=None):
        user = {"id": int(author), "is_bot": False, "first_name": "Bo"}
        origin = {"type": "user", "date": 1, "sender_user": user}
        self.say(sender, text, file=file, forward_origin=origin)

    def paste_table(self, sender, text, rows):
        place = {"align": "left", "valign": "top"}
        cells = [[place | {"text": {"type": "bold", "text": it}} for it in row] for row in rows]
        blocks = [{"type": "paragraph", "text": text}, {"type": "table", "cells": cells}]
        self.say(sender, "", rich_message={"blocks": blocks})

    def say_in_a_new_kind(self, sender, kind):
        self.say(sender, "", **{kind: {"id": 1}})

    def share_album(self, sender, text, files, **more):
        for number, file in enumerate(files):
            self.say(sender, "" if number else text, file=file, media_group_id="7", **more)

    def edit(self, text):
        self.last = self.last | {"text": text, "edit_date": 2}
        self.touch()

    def touch(self):
        """Report a change to the last message that is no edit of its sender's."""
        self.push(edited_message=self.last)

    def repeat(self):
        self.push(message=self.last)

    def press(self, sender, posted, label):
        message = {"message_id": int(posted.id), "chat": {"id": int(posted.chat)}}
        callback = {"id": "9", "from": {"id": int(sender)}, "data": posted.buttons[label]}
        self.push(callback_query=callback | {"message": message})

    def is_all_acknowledged(self):
        return not self.updates

    def too_many(self, seconds):
        text = f"Too Many Requests: retry after {seconds}"
        return _error(429, text, parameters={"retry_after": seconds})

    def refusal(self):
        return _error(403, "Forbidden: bot was blocked by the user")

    async def _call(self, request):
        if request.match_info["token"] != TOKEN:
            return _error(401, "Unauthorized")
        method, given = request.match_info["method"], await request.post()
        self.calls.append(method)
        match method:
            case "getMe":
                return _ok(ME)
            case "getWebhookInfo":
                return _ok({"url": self.webhook})
            case "getUpdates":
                return await self._poll(given)
            case "getFile" if len(self.files[given["file_id"]]) > 20 << 20:
                return _error(400, "Bad Request: file is too big")
            case "getFile":
                return _ok({"file_path": given["file_id"]})
            case "sendMessage" | "sendPhoto" | "sendDocument":
                return self._send(request, given)
            case "sendChatAction":
                assert given["action"] == "typing"
                self.signs.append((given["chat_id"], given.get("message_thread_id", "")))
                return _ok()
            case "answerCallbackQuery":
                self.told.append(given["text"])
                return _ok()
            case "editMessageReplyMarkup":
                posted = next(it for it in self.posted if it.id == given["message_id"])
                posted.buttons = self._buttons(given)
                return _ok()
        return _error(404, "Not Found")

    async def _poll(self, given):
        if self.webhook:
            return _error(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = int(given.get("offset", 0))
        self.updates = [it for it in self.updates if it["update_id"] >= offset]
        if not self.updates:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), int(given.get("timeout", 0)))
        allowed = set(json.loads(given["allowed_updates"]))
        self.updates = [it for it in self.updates if allowed & set(it)]
        return _ok(self.updates[:100])

    async def _file(self, request):
        if self.mishaps_of_files:
            self.mishaps_of_files -= 1
            return web.Response(status=502)
        assert request.match_info["token"] == TOKEN
        return web.Response(body=self.files[request.match_info["path"]])

    def _buttons(self, given):
        rows = json.loads(given.get("reply_markup", '{"inline_keyboard": []}'))["inline_keyboard"]
        return {button["text"]: button["callback_data"] for row in rows for button in row}

    def _send(self, request, given):
        assert "parse_mode" not in given
        thread, text = given.get("message_thread_id", ""), given.get("text", "")
        posted = Posted(given["chat_id"], thread, text, id=str(next(self._ids)))
        units, posted.buttons = text.encode("utf-16-le"), self._buttons(given)
        if upload := given.get("photo") or given.get("document"):
            posted.file = upload.filename, upload.file.read()
            if "photo" in given and not posted.file[1].startswith((b"\x89PNG", b"\xff\xd8")):
                return _error(400, "Bad Request: IMAGE_PROCESS_FAILED")
        elif not text.strip():
            return _error(400, "Bad Request: message text is empty")
        if len(units) > 2 * 4096:
            return _error(400, "Bad Request: message is too long")
        if any(len(data.encode()) > 64 for data in posted.buttons.values()):
            return _error(400, "Bad Request: BUTTON_DATA_INVALID")
        for entity in json.loads(given.get("entities", "[]"))[:100]:
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            if end > len(units):
                return _error(400, "Bad Request: entity ends after the end of the text")
            posted.styled.append((entity["type"], units[start:end].decode("utf-16-le")))
        posted.previews = not json.loads(given.get("link_preview_options", "{}")).get("is_disabled")
        sent = {"message_id": int(posted.id), "date": 1, "chat": {"id": int(posted.chat)}}
        return self.post(request, posted, _ok(sent))

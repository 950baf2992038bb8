"""A ModelServer whose answers come a piece at a time, as the test gives them."""

import json
import queue

REFUSE = object()


def streamed(model):
    """Gives a queue of the pieces that the model sends. None ends its answer.

    REFUSE, as an answer's first piece, makes it a 503 that asks for an hour's wait.
    """
    pieces = queue.Queue()

    class Handler(model.RequestHandlerClass):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            piece = pieces.get()
            self.send_response(503 if piece is REFUSE else 200)
            self.send_header("Connection", "close")
            if piece is REFUSE:
                self.send_header("Retry-After", "3600")
                return self.end_headers()
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            while piece is not None:
                self.emit({"delta": {"content": piece}})
                piece = pieces.get()
            self.emit({"delta": {}, "finish_reason": "stop"})
            self.wfile.write(b"data: [DONE]\n\n")

        def emit(self, choice):
            self.wfile.write(
                f"data: {json.dumps({'choices': [{'index': 0} | choice]})}\n\n".encode()
            )

    model.RequestHandlerClass = Handler
    return pieces

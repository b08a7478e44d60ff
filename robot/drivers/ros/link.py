"""One websocket to rosbridge. It never reconnects, and holds nothing back to send later.

roslibpy does both, so a command could reach the arm long after it was meant.
"""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from ....core.errors import ShowonceError
from ...protocols import RobotFault

type Message = dict[str, Any]

_ANSWER_S = 10.0
_CLOSE_S = 0.5
_MAX_MESSAGE_BYTES = 64_000_000  # a raw 4K picture in base64


class Link:
    """Connects when it is made. Callbacks run in its own thread, and their errors end it."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._fault: str | None = None
        self._callbacks: dict[str, Callable[[Message], None]] = {}
        self._answers: dict[str, Future[Message]] = {}
        self._ids, self._fragments = count(), list[str]()
        try:
            self._socket = connect(
                url,
                compression=None,
                proxy=None,
                open_timeout=_ANSWER_S,
                ping_interval=None,
                close_timeout=_CLOSE_S,
                max_size=_MAX_MESSAGE_BYTES,
            ).__enter__()
        except (OSError, ValueError, WebSocketException) as error:
            raise ShowonceError(
                f"Cannot reach rosbridge at {url}: {error}. Launch rosbridge_server's "
                "rosbridge_websocket, and give its address as url: ws://HOST:9090."
            ) from error
        self._reader = threading.Thread(target=self._read, name="rosbridge", daemon=True)
        self._reader.start()

    def close(self) -> None:
        self.fail(f"The link to rosbridge at {self.url} is closed.")
        self._socket.close()
        self._reader.join()

    def fail(self, reason: str) -> RobotFault:
        """Latches the first reason. The socket stays open, so that a stop can still be sent."""
        self._fault = self._fault or reason
        return RobotFault(self._fault)

    def check(self) -> None:
        if self._fault is not None:
            raise RobotFault(self._fault)

    def subscribe(
        self, topic: str, kind: str, callback: Callable[[Message], None], newest_only: bool = True
    ) -> None:
        self._callbacks[topic] = callback
        self._send(op="subscribe", topic=topic, type=kind, queue_length=int(newest_only))

    def advertise(self, topic: str, kind: str) -> None:
        self._send(op="advertise", topic=topic, type=kind, latch=False, queue_size=1)

    def publish(self, topic: str, message: Message) -> None:
        self._send(op="publish", topic=topic, msg=message)

    def request(self, op: str, **fields: object) -> Future[Message]:
        """Sends a service call or an action's goal. The future holds rosbridge's whole answer."""
        number = str(next(self._ids))
        answer = self._answers[number] = Future()
        self._send(op=op, id=number, **fields)
        return answer

    def call(self, service: str, **arguments: object) -> Message:
        try:
            answer = self.request("call_service", service=service, args=arguments).result(_ANSWER_S)
        except (TimeoutError, RobotFault) as error:
            answer = {"values": str(error) or f"no answer in {_ANSWER_S:g} s"}
        if not answer.get("result"):
            node = service.rpartition("/")[0]
            raise ShowonceError(
                f"The service {service} failed at {self.url}: {answer.get('values')}. "
                f"Check that the node {node} is running."
            )
        return dict(answer.get("values") or {})

    def _send(self, **request: object) -> None:
        try:
            self._socket.send(json.dumps(request, allow_nan=False))
        except (OSError, WebSocketException) as error:
            raise self._lost() from error

    def _lost(self) -> RobotFault:
        return self.fail(f"The link to rosbridge at {self.url} was lost.")

    def _read(self) -> None:
        with suppress(OSError, WebSocketException):
            for text in self._socket:
                try:
                    self._receive(json.loads(text))
                except Exception as error:  # whatever it is, the device's data can't be trusted
                    self.fail(f"Cannot use a message from {self.url}: {error}")
        fault = self._lost()
        while self._answers:
            self._answers.popitem()[1].set_exception(fault)

    def _receive(self, packet: Message) -> None:
        if packet["op"] == "publish" and packet["topic"] in self._callbacks:
            self._callbacks[packet["topic"]](packet["msg"])
        elif packet["op"] == "fragment":  # of a message over the bridge's max_message_size
            self._fragments[packet["num"] :] = [packet["data"]]
            if len(self._fragments) == int(packet["total"]):
                self._receive(json.loads("".join(self._fragments)))
        elif packet["op"] in ("service_response", "action_result"):
            self._answers.pop(packet["id"]).set_result(packet)

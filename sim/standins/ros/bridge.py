"""A rosbridge server with rosapi, for the nodes that stand in for a robot on a bench."""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Full, Queue
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from ....robot.drivers.ros.link import Message
from ....robot.drivers.ros.messages import stamp
from ..bench import Bench
from ..clock import LOOPBACK
from .definitions import BadMessage, Definitions, full_name

type Handler = Callable[[Message], Any]

EPOCH_S = 1.6e9  # ROS's time at the start, which no client's clock shares
_BACKLOG = 500  # messages, for a client that has stopped reading
_QUIET = logging.Logger("rosbridge", logging.CRITICAL)  # clients die here on purpose


class _Client:
    def __init__(self, socket: ServerConnection) -> None:
        self.socket, self.outbox = socket, Queue[str](_BACKLOG)
        self.subscribed, self.advertised = set[str](), set[str]()
        self.gone = False
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, text: str) -> None:
        with suppress(Full):
            self.outbox.put_nowait(text)

    def _write(self) -> None:
        with suppress(ConnectionClosed):
            while not self.gone:
                if text := self.outbox.get():
                    self.socket.send(text)


class Bridge:
    """Handlers run under the bench's lock, with whole messages that have been checked."""

    def __init__(self, bench: Bench, version: int) -> None:
        self.bench, self.version = bench, version
        self.parameters: dict[str, object] = {}  # ROS 1's, by their whole names
        self.epoch_s, self.closing = EPOCH_S, False
        self.max_message_size = 1_000_000  # longer ones go in fragments
        self.heard: list[tuple[float, Message]] = []  # each packet that acts, with its time
        self.errors: list[str] = []  # what a real bridge would only log
        self._definitions = Definitions(version, self.stamp)
        self._kinds: dict[str, str] = {}  # of topics, services and actions
        self._topics: dict[str, Handler] = {}
        self._services: dict[str, Handler] = {}
        self._actions: dict[str, Handler] = {}
        self._latched: dict[str, str] = {}
        self._clients: list[_Client] = []
        self._callbacks: list[Callable[[], None]] = []
        self._add_rosapi()
        self._server = serve(
            self._serve,
            LOOPBACK,
            0,
            compression=None,
            ping_interval=None,
            close_timeout=0.2,
            logger=_QUIET,
        )
        self.url = f"ws://{LOOPBACK}:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        with self.bench.lock:
            self.closing = True
            for callback in self._callbacks:
                self.bench.off_step(callback)
            self._callbacks.clear()
            self.bench.lock.notify_all()
        self._server.shutdown()

    def on_step(self, callback: Callable[[], None]) -> None:
        """Until the bridge closes, since the bench may outlive it."""
        self._callbacks.append(callback)
        self.bench.on_step(callback)

    def now_s(self) -> float:
        return self.epoch_s + self.bench.now_s()

    def stamp(self, bench_s: float | None = None) -> Message:
        return stamp(self.now_s() if bench_s is None else self.epoch_s + bench_s, self.version)

    def header(self, bench_s: float, frame: str = "") -> Message:
        return {"stamp": self.stamp(bench_s), "frame_id": frame}

    def add_topic(self, name: str, kind: str, handler: Handler = lambda _: None) -> None:
        self._kinds[name], self._topics[name] = kind, handler

    def add_service(self, name: str, kind: str, handler: Handler) -> None:
        self._kinds[name], self._services[name] = kind, handler

    def add_action(self, name: str, kind: str, handler: Handler) -> None:
        """The handler runs outside the lock, and returns the result when the goal has ended."""
        self._kinds[name], self._actions[name] = kind, handler

    def is_wanted(self, topic: str) -> bool:
        return any(topic in client.subscribed for client in self._clients)

    def publish(self, topic: str, message: Message, latch: bool = False) -> None:
        if latch or self.is_wanted(topic):
            whole = self._definitions.complete(self._kinds[topic], message)
            text = json.dumps({"op": "publish", "topic": topic, "msg": whole})
            if latch:
                self._latched[topic] = text
            for client in list(self._clients):
                if topic in client.subscribed:
                    self._send(client, text)

    def _add_rosapi(self) -> None:
        def topics(_: Message) -> Message:
            kinds = [self._kinds[topic] for topic in self._topics]
            kinds = kinds if self.version == 1 else [full_name(kind) for kind in kinds]
            return {"topics": list(self._topics), "types": kinds}

        def parameter(request: Message) -> Message:
            return {"value": json.dumps(self.parameters.get(request["name"]))}

        self.add_service("/rosapi/get_time", "rosapi/GetTime", lambda _: {"time": self.stamp()})
        self.add_service("/rosapi/topics", "rosapi/Topics", topics)
        self.add_service(
            "/rosapi/services", "rosapi/Services", lambda _: {"services": list(self._services)}
        )
        if self.version == 1:
            self.add_service("/rosapi/get_param", "rosapi/GetParam", parameter)

    def _send(self, client: _Client, text: str) -> None:
        if self.bench.faults.cut_link:
            return
        size = self.max_message_size
        if len(text) <= size:
            client.send(text)
            return
        parts = [text[start : start + size] for start in range(0, len(text), size)]
        for number, part in enumerate(parts):
            fragment = {"op": "fragment", "id": 0, "data": part, "num": number, "total": len(parts)}
            client.send(json.dumps(fragment))

    def _serve(self, socket: ServerConnection) -> None:
        client = _Client(socket)
        self._clients = [*self._clients, client]
        try:
            for text in socket:
                try:
                    if not self.bench.faults.cut_link:
                        self._handle(client, json.loads(text))
                except (ValueError, LookupError, TypeError) as error:
                    self.errors.append(f"{type(error).__name__}: {error}")
        finally:
            with self.bench.lock:
                self._clients = [other for other in self._clients if other is not client]
            client.gone = True
            client.send("")

    def _handle(self, client: _Client, packet: Message) -> None:
        op = packet["op"]
        if op != "subscribe" and not packet.get("service", "").startswith("/rosapi/"):
            self.heard.append((self.bench.now_s(), packet))
        if op == "send_action_goal" and self.version == 2:
            self._act(client, packet)  # as in rosbridge, the client's next packet waits for it
            return
        with self.bench.lock:
            if op in ("subscribe", "advertise"):
                self._register(client, packet)
            elif op == "publish" and packet["topic"] in client.advertised:
                topic = packet["topic"]
                self._topics[topic](self._definitions.complete(self._kinds[topic], packet["msg"]))
            elif op == "call_service":
                self._call(client, packet)
            else:
                raise BadMessage(f"Cannot {op} here: {packet}.")
            self.bench.lock.notify_all()

    def _register(self, client: _Client, packet: Message) -> None:
        topic = packet["topic"]
        if full_name(packet["type"]) != full_name(self._kinds[topic]):
            raise BadMessage(f"{topic} holds {self._kinds[topic]}, not {packet['type']}.")
        if packet["op"] == "advertise":
            client.advertised.add(topic)
            return
        client.subscribed.add(topic)
        if topic in self._latched:
            self._send(client, self._latched[topic])

    def _call(self, client: _Client, packet: Message) -> None:
        name, complete = packet["service"], self._definitions.complete
        values: Message | str = f"Service {name} does not exist"
        if name in self._services:
            answer = self._services[name](complete(f"{self._kinds[name]}Request", packet["args"]))
            values = complete(f"{self._kinds[name]}Response", answer)
        self._answer(client, packet, values, op="service_response", service=name)

    def _act(self, client: _Client, packet: Message) -> None:
        name, complete = packet["action"], self._definitions.complete
        values: Message | str = f"No action server {name}"
        if (kind := packet["action_type"].replace("/action/", "/")) == self._kinds.get(name):
            result = self._actions[name](complete(f"{kind}Goal", packet["args"]))
            values = complete(f"{kind}Result", result)
        self._answer(client, packet, values, op="action_result", action=name)

    def _answer(self, client: _Client, to: Message, values: Message | str, **fields: str) -> None:
        answer = {"id": to.get("id"), "values": values, "result": isinstance(values, dict)}
        self._send(client, json.dumps(answer | fields))

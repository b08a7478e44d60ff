"""Version 2 of UR's Real-Time Data Exchange, from the controller's side."""

import re
import struct
import threading
from collections.abc import Callable, Mapping
from typing import Any

from .ur_server import Peer

_FORMATS = {"DOUBLE": "d", "INT32": "i", "UINT32": "I", "VECTOR3D": "3d", "VECTOR6D": "6d"}
_OUTPUTS = {
    "DOUBLE": "timestamp|speed_scaling|target_speed_fraction|payload|output_double_register_\\d+",
    "INT32": "robot_mode|safety_mode|output_int_register_\\d+",
    "UINT32": "runtime_state|robot_status_bits|safety_status_bits",
    "VECTOR3D": "payload_cog",
    "VECTOR6D": "actual_q|actual_TCP_pose|actual_TCP_force|tcp_offset",
}
_INPUTS = {
    "INT32": "input_int_register_\\d+",
    "DOUBLE": "input_double_register_\\d+",
    "VECTOR6D": "external_force_torque",
}
_FIRST_WITH_TCP_OFFSET = {3: (3, 12, 0), 5: (5, 5, 1)}


def _type_of(name: str, types: Mapping[str, str]) -> str:
    return next((kind for kind, names in types.items() if re.fullmatch(names, name)), "NOT_FOUND")


def _names(text: bytes) -> list[str]:
    return text.decode(errors="replace").rstrip(",").split(",")


def _package(kind: bytes, body: bytes) -> bytes:
    return (3 + len(body)).to_bytes(2) + kind + body


class Rtde:
    """All clients of port 30004. `on_input` gets the registers of each package that they send."""

    def __init__(self, version: tuple[int, ...], on_input: Callable[[dict[str, Any]], None]):
        self.version, self.on_input = version, on_input
        self.lock = threading.RLock()  # not the bench's, so that a busy bench drops no client
        self.outputs: Mapping[str, Any] = {}
        self.owners: dict[str, _Client] = {}  # an input has one writer
        self._clients: list[_Client] = []

    def publish(self, outputs: Mapping[str, Any]) -> None:
        with self.lock:
            self.outputs = outputs
            for client in self._clients:
                client.send_outputs()

    def serve(self, peer: Peer) -> None:
        client, pending = _Client(self, peer), b""
        with self.lock:
            self._clients.append(client)
        try:
            for chunk in peer.chunks():
                pending += chunk
                while len(pending) >= 3 and len(pending) >= (size := int.from_bytes(pending[:2])):
                    if size < 3:
                        return
                    client.handle(pending[2:3], pending[3:size])
                    pending = pending[size:]
                if not chunk:  # while time is held; the library gives up after 2.5 s of silence
                    client.send_outputs()
        except struct.error, IndexError:
            return  # a controller hangs up on a package that does not fit its recipe
        finally:
            with self.lock:
                self._clients.remove(client)
                self.owners = {name: c for name, c in self.owners.items() if c is not client}


class _Client:
    def __init__(self, rtde: Rtde, peer: Peer) -> None:
        self._rtde, self._peer = rtde, peer
        self._outputs: list[tuple[str, str]] = []  # name and type
        self._recipes: list[list[tuple[str, str]]] = []
        self._started = False

    def handle(self, kind: bytes, body: bytes) -> None:
        if kind == b"U":
            self._rtde.on_input(self._unpack(body))
            return
        with self._rtde.lock:
            self._peer.send(_package(kind, self._answer(kind, body)))
            self.send_outputs()

    def send_outputs(self) -> None:
        with self._rtde.lock:
            if not self._started:
                return
            body = b"\x01"
            for name, kind in self._outputs:
                value = self._rtde.outputs.get(name, 0)  # registers start at zero
                values = value if kind.startswith("VECTOR") else [value]
                body += struct.pack(">" + _FORMATS[kind], *values)
            self._peer.send(_package(b"U", body))

    def _answer(self, kind: bytes, body: bytes) -> bytes:
        match kind:
            case b"V":
                return bytes([body == b"\x00\x02"])
            case b"v":
                return struct.pack(">4I", *self._rtde.version, 0)
            case b"O":
                return self._set_up_outputs(
                    _names(body[8:])
                )  # after the rate, which is the bench's
            case b"I":
                return self._set_up_inputs(_names(body))
            case b"S":
                self._started = bool(self._outputs)
                return bytes([self._started])
            case b"P":
                self._started = False
                return b"\x01"
        return b"\x00"

    def _set_up_outputs(self, names: list[str]) -> bytes:
        version = self._rtde.version
        too_old = version < _FIRST_WITH_TCP_OFFSET.get(version[0], ())
        types = [
            "NOT_FOUND" if name == "tcp_offset" and too_old else _type_of(name, _OUTPUTS)
            for name in names
        ]
        self._outputs = [] if "NOT_FOUND" in types else list(zip(names, types, strict=True))
        return bytes([bool(self._outputs)]) + ",".join(types).encode()

    def _set_up_inputs(self, names: list[str]) -> bytes:
        owners = self._rtde.owners
        types = [
            _type_of(name, _INPUTS) if owners.get(name, self) is self else "IN_USE"
            for name in names
        ]
        if not set(types) <= set(_FORMATS):
            return b"\x00" + ",".join(types).encode()
        owners.update(dict.fromkeys(names, self))
        self._recipes.append(list(zip(names, types, strict=True)))
        return bytes([len(self._recipes)]) + ",".join(types).encode()

    def _unpack(self, body: bytes) -> dict[str, Any]:
        recipe = self._recipes[body[0] - 1]
        values = iter(struct.unpack(">x" + "".join(_FORMATS[kind] for _, kind in recipe), body))
        return {
            name: [next(values) for _ in range(6)] if kind == "VECTOR6D" else next(values)
            for name, kind in recipe
        }

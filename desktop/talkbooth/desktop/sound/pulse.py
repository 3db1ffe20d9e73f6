"""PulseAudio and PipeWire move a stream to another device when its own is unplugged, and tell the app nothing."""

import os
import sys
import threading
from typing import Any

POLL_S = 0.4


def _connect() -> Any:
    """None where there is no such sound server."""
    if sys.platform != "linux":
        return None
    try:
        import pulsectl
    except OSError:
        return None
    server = pulsectl.Pulse("talkbooth", connect=False)
    try:
        server.connect(autospawn=False)
    except pulsectl.PulseError:
        server.close()
        return None
    return server


def default_is_monitor() -> bool:
    """With no microphone, the default input becomes a copy of the speakers' output."""
    server = _connect()
    if server is None:
        return False
    with server:
        default = os.environ.get("PULSE_SOURCE") or server.server_info().default_source_name
        sources = {source.name: source for source in server.source_list()}
        return default not in sources or (
            sources[default].monitor_of_sink_name == server.server_info().default_sink_name
        )


class PulseWatch:
    """Sets `moved_to` once this process's stream is on another device or socket than it began on."""

    def __init__(self, *, recording: bool) -> None:
        self.moved_to: str | None = None
        self._recording = recording
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        if server := _connect():
            self._thread = threading.Thread(
                target=self._watch, args=(server,), name="device watch", daemon=True
            )
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    def _watch(self, server: Any) -> None:
        import pulsectl

        first = None
        with server:
            while True:
                try:
                    now = self._device(server)
                # A device can vanish between two questions. A server that has gone ends the stream as well.
                except (pulsectl.PulseError, pulsectl.PulseDisconnected):
                    now = None
                first = first or now
                if now and now != first:
                    self.moved_to = now[1]
                if self._closed.wait(POLL_S if first else 0.05):
                    return

    def _device(self, server: Any) -> tuple[int, str] | None:
        streams = server.source_output_list() if self._recording else server.sink_input_list()
        for stream in streams:
            if stream.proplist.get("application.process.id") == str(os.getpid()):
                device = (
                    server.source_info(stream.source) if self._recording else server.sink_info(stream.sink)
                )
                # A headset pulled from a jack changes only the port.
                port = f", {device.port_active.description}" if device.port_active else ""
                return device.index, f"{device.description}{port}"
        return None

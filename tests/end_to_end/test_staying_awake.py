"""The real program on a real session bus, on which the test plays the desktop's screen saver."""

import subprocess

import pytest

from tests.end_to_end.booth import PATIENCE_S, TALKBOOTH, Booth, require

pytestmark = pytest.mark.models


def test_the_desktop_is_asked_not_to_sleep_for_as_long_as_the_window_is_open(demo_study):
    require("dbus-daemon")
    from jeepney import HeaderFields, MessageType, new_method_return
    from jeepney.bus_messages import message_bus
    from jeepney.io.blocking import open_dbus_connection

    with Booth() as booth:
        address = booth.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={booth.room}/bus"
        options = ("--session", "--nofork", "--print-address", f"--address={address}")
        booth.start(
            "dbus-daemon", *options, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ).stdout.readline()
        bus = booth.enter_context(open_dbus_connection(address))
        bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.ScreenSaver"))

        def answer(*reply):
            while (call := bus.receive(timeout=PATIENCE_S)).header.message_type != MessageType.method_call:
                pass
            bus.send(new_method_return(call, *reply))
            return call.header.fields[HeaderFields.member], call.body

        app = booth.start(*TALKBOOTH, "run", demo_study(model='"smollm2-135m"', mode='"text"'))
        assert answer("u", (7,))[0] == "Inhibit"
        assert "awake" not in booth.see("models are ready")
        app.terminate()
        assert answer() == ("UnInhibit", (7,))
        assert app.wait(PATIENCE_S) == 0

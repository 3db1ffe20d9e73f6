"""When a silent device counts as lost. tests/end_to_end unplugs one under a real PortAudio stream."""

from types import SimpleNamespace

from talkbooth.desktop.sound import portaudio


def test_a_device_that_is_slow_to_wake_is_no_fault_but_one_that_falls_silent_later_is(monkeypatch):
    clock, given = SimpleNamespace(now=0.0), {}
    device = {"index": 0, "name": "headset", "default_samplerate": 48000, "max_output_channels": 2}
    library = SimpleNamespace(OutputStream=lambda **x: given.update(x) or SimpleNamespace(latency=0.1))
    monkeypatch.setattr(portaudio, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(portaudio, "library", lambda: library)
    monkeypatch.setattr(portaudio, "find_device", lambda *_: device)
    stream = portaudio.Stream("output", None, lambda *_: None)

    times = SimpleNamespace(currentTime=0, outputBufferDacTime=0)

    def fault_after(*, block_at, gap):
        clock.now = block_at
        given["callback"](None, 0, times, SimpleNamespace(output_underflow=False, input_overflow=False))
        clock.now += gap
        return stream.fault

    assert fault_after(block_at=0, gap=2) is None
    assert fault_after(block_at=10, gap=1) is None
    assert fault_after(block_at=20, gap=2) == "The speakers stopped working."

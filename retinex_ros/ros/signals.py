"""Stop signals. This imports little, so that they are caught from a process's first moment."""

import signal

stops_received: list[int] = []


def stop_signals() -> list[signal.Signals]:
    """SIGHUP stays ignored under nohup."""
    return [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]


def catch_stop_signals() -> None:
    for number in stop_signals():
        signal.signal(number, lambda received, _: stops_received.append(received))

"""Stop signals. This imports little, so that they are caught from a process's first moment."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
stops_received: list[int] = []


def catch_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: stops_received.append(received))

"""The one error type."""


class RetinexError(Exception):
    """A fault that the user can mend. Its message is one line and names the cause."""


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())

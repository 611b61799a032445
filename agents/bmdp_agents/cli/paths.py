"""Refusing a file that cannot be written, before the work that would fill it."""

from pathlib import Path

from bmdp_agents.benchmark.files import require_writable


def check_writable(flag: str, name: str | Path, suffix: str = "") -> None:
    """Raises `ValueError`, naming the flag. A name with no suffix gets `suffix`, as it will when written."""
    path = Path(name).expanduser()
    try:
        require_writable(path if path.suffix else Path(f"{path}{suffix}"))
    except ValueError as error:
        raise ValueError(f"{flag} {error}") from error

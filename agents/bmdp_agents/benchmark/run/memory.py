"""Peak resident memory over a stretch of this process's life. Only Linux can tell."""

from contextlib import suppress
from pathlib import Path

RESET_PEAK = "5"  # see clear_refs in proc(5)


def reset_peak() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text(RESET_PEAK)


def peak_mb() -> float | None:
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return None

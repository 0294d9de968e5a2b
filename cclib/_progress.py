"""Progress: a bar where a person is watching, and now and then a line in a log."""

import sys
from typing import Any

from tqdm import tqdm

SECONDS_A_LINE = 30.0


def progress_bar(total: int, label: str, show: bool | None, done: int = 0) -> tqdm:
    """Return a bar on standard error; ``show=None`` decides by where that leads."""
    options = {"total": total, "initial": done, "desc": label, "leave": False}
    if show is None:
        ipython = sys.modules.get("IPython")
        kernel = getattr(ipython.get_ipython(), "kernel", None) if ipython else None
        if kernel is not None:
            # Jupyter and Colab offer to answer input(); nbval and the book's builder do not.
            show = bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
        elif sys.stderr is None or sys.stderr.isatty():
            show = sys.stderr is not None
        else:
            return _Lines(**options, delay=SECONDS_A_LINE, mininterval=SECONDS_A_LINE, miniters=1)
    return tqdm(**options, disable=not show)


class _Lines(tqdm):
    """Writes whole lines, which a log can hold, and none for a short job."""

    def display(self, msg: str | None = None, pos: Any = None) -> None:
        if msg is None and self.n and self.format_dict["elapsed"] >= self.delay:
            line = "{desc}: {n_fmt} of {total_fmt} after {elapsed}, and about {remaining} to go"
            print(self.format_meter(**self.format_dict | {"bar_format": line}), file=self.fp)

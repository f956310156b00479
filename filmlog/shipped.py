"""Where the notebooks and data are: inside an installed package, or beside a checkout's."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"


def films() -> dict[str, Path]:
    folders = (DATA, DATA / "argued", DATA / "films")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.jsonl"))}

from collections.abc import Sequence
from typing import Any, final

from numpy.typing import NDArray

from ._labels import Label
from ._plan import Call

__version__: str
OPTIONS: list[str]
CELL_TYPES: list[str]

def devices() -> list[dict[str, Any]]: ...
def main(arguments: Sequence[str]) -> int: ...
def find_axis(given: Sequence[tuple[str, int]], option: str, name: str) -> int: ...
def find_map(labels: Sequence[Label], name: str) -> tuple[str, str] | None: ...
def find_fields(labels: Sequence[Label]) -> tuple[list[str], list[str]]: ...

@final
class Smoothing:
    def __new__(cls, call: Call) -> Smoothing: ...
    @property
    def notices(self) -> list[str]: ...
    @property
    def skips_last_column(self) -> bool: ...
    @property
    def halos(self) -> list[tuple[int, bool]]: ...
    def apply(
        self,
        values: tuple[NDArray[Any], str] | None,
        out: tuple[NDArray[Any], str],
        lengths: Sequence[int],
        first: tuple[int, int],
    ) -> list[str]: ...

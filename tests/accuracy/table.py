"""The accuracy table, as Markdown."""

from .cases import ALL, CASES, ON_EVERY_STACK
from .plant import Cell
from .stacks import STACKS


def entry(cell: Cell | None) -> str:
    if cell is None:
        return ""
    unexplained = cell.unexplained_ms / cell.ms if cell.ms else 0
    text = f"{cell.share:.0%}" + (f" ({unexplained:.0%})" if unexplained >= 0.005 else "")
    return f"**{'weak' if cell.right and not cell.control_ms else 'wrong'}** {text}" if cell.faults() else text


def grid(corner: str, rows: list[str], columns: list[str], cells: dict[tuple[str, str], Cell]) -> list[str]:
    rows = [row for row in rows if any((row, column) in cells for column in columns)]
    columns = [column for column in columns if any((row, column) in cells for row in rows)]
    lines = [[corner, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[row, *(entry(cells.get((row, column))) for column in columns)] for row in rows]
    return [f"| {' | '.join(line)} |" for line in lines] + [""] if rows else []


def markdown(by_kernel: dict[str, list[Cell]]) -> str:
    every = [(kernel, cell) for kernel, cells in by_kernel.items() for cell in cells]
    lines = grid("Kind", list(CASES), [f"{fs} {kernel}" for kernel in by_kernel for fs in ALL],
                 {(cell.kind, f"{cell.stack} {kernel}"): cell for kernel, cell in every})
    lines += grid("Stack", [name for name in STACKS if name not in ALL],
                  [f"{kind} {kernel}" for kernel in by_kernel for kind in ON_EVERY_STACK],
                  {(cell.stack, f"{cell.kind} {kernel}"): cell for kernel, cell in every})
    right = sum(cell.right for _, cell in every)
    unexplained = sum(cell.unexplained_ms for _, cell in every) / max(sum(cell.ms for _, cell in every), 1)
    lines.append(f"The top cause is right in {right} of {len(every)} cells ({right / max(len(every), 1):.1%}). "
                 f"The control is blamed in {sum(cell.control_ms > 0 for _, cell in every)}. "
                 f"{sum(not cell.faults() for _, cell in every)} reach their floor and spare both controls. "
                 f"{unexplained:.1%} of the time is unexplained.")
    return "\n".join(lines)

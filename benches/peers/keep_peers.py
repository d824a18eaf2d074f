"""Copy the Python peers' figures from an earlier recording into a new one of the library alone.

The peers take most of a recording's time, and an edit to the library does not change them. Each
figure stays a share of the ceiling of its own run. The JSON says which columns were kept.
"""

import argparse
import csv
import json
import sys
from pathlib import Path
from typing import Any

from libraries import PEERS
from peers import Row, note, save, summary

WORKLOAD = ("bytes", "batch", "rows", "cols", "in_place", "shape", "axes", "cast")


def load(record: Path) -> tuple[list[Row], dict[str, Any]]:
    try:
        rows = list(csv.DictReader(record.read_text("utf-8-sig").splitlines(keepends=True)))
        return rows, json.loads(record.with_suffix(".json").read_text("utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot read {record} and the .json beside it: {error}")


def workload(row: Row) -> tuple[str, ...]:
    return tuple(row.get(column, "") for column in WORKLOAD)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, metavar="EARLIER.csv", help="it has the peers")
    parser.add_argument("record", type=Path, metavar="NEW.csv", help="it is changed in place")
    arguments = parser.parse_args()
    (old_rows, old_about), (rows, about) = load(arguments.earlier), load(arguments.record)

    old_card, card = old_about["card"]["name"], about["card"]["name"]
    if old_card != card:
        sys.exit(f"error: the peers ran on the {old_card}, not the {card}; run peers.py instead")

    earlier = {workload(row): row for row in old_rows}
    for column in (peer.column for peer in PEERS):
        figures = [earlier.get(workload(row), {}).get(column, "") for row in rows]
        if not any(figures) or any(row[column] for row in rows):
            continue
        for row, figure in zip(rows, figures, strict=True):
            row[column] = figure
        for field in ("methods", "versions"):
            about[field][column] = old_about[field][column]
        measured_on = old_about.get("kept", {}).get(column, old_about["date"])
        about.setdefault("kept", {})[column] = measured_on

    save(arguments.record, rows, about)
    for line in summary(rows):
        note(line)


if __name__ == "__main__":
    main()

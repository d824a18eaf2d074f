"""Fails if a command's JSON, on standard input, lacks a field that the released docs show."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path


def fields(value: object, path: str = "") -> Iterator[str]:
    """The path of each field, as in `results.traffic.rows`."""
    if isinstance(value, list):
        for item in value:
            yield from fields(item, path)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield path + name
            yield from fields(inner, f"{path}{name}.")


def main(command: str) -> None:
    promised = (Path(__file__).parent / "fields" / f"{command}.txt").read_text().split()
    missing = sorted(set(promised) - set(fields(json.load(sys.stdin))))
    if missing:
        sys.exit(
            f"error: the JSON of `episodes {command}` has lost: {', '.join(missing)}"
        )


if __name__ == "__main__":
    main(sys.argv[1])

"""Run the scoreboard, then add PyTorch, torch.compile, CuPy, JAX and cuTENSOR on the same card.

Each peer is validated and timed on each workload, and scored against that run's ceiling.
PyTorch makes and checks the data, so it is needed; the others are left out if missing.
"""

import argparse
import csv
import json
import os
import shlex
import statistics
import subprocess
import sys
from importlib import import_module, util
from pathlib import Path
from typing import Any

from libraries import PEERS, Axes, Peer

Row = dict[str, str]

MANIFEST = Path(__file__).resolve().parents[1] / "Cargo.toml"
CARGO_RUN = ["cargo", "run", "--release", "--manifest-path", str(MANIFEST), "--bin", "scoreboard"]
MATRICES = ("batch", "rows", "cols")
DTYPES = {"1": "uint8", "2": "float16", "4": "float32", "8": "float64", "16": "complex128"}


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def shape_and_axes(row: Row) -> tuple[list[int], Axes]:
    """Of a line as the scoreboard writes it."""
    if "axes" not in row:
        return [int(row[side]) for side in MATRICES], (0, 2, 1)
    return [int(side) for side in row["shape"].split("x")], tuple(map(int, row["axes"].split()))


def random_source(shape: list[int], dtype_name: str) -> Any:
    torch = import_module("torch")
    dtype = getattr(torch, dtype_name)
    source = torch.empty(shape, dtype=dtype, device="cuda")
    if dtype == torch.uint8:
        source.random_()
    else:
        # No zeros: cuTENSOR multiplies by 1, and may lose the sign of one.
        source.uniform_(0.01, 100)
    torch.cuda.synchronize()
    return source


def data_for(row: Row) -> tuple[Any, Axes, Any]:
    """The source, the order of its axes, and the result."""
    shape, axes = shape_and_axes(row)
    names = row["cast"].split(" to ") if row.get("cast") else [DTYPES[row["bytes"]]]
    source = random_source(shape, names[0])
    dtype = getattr(import_module("torch"), names[-1])
    return source, axes, source.permute(axes).contiguous().to(dtype)


def add_peers(row: Row, ceiling_gbs: float, peers: list[Peer]) -> None:
    data = data_for(row)
    for peer in peers:
        try:
            if gbs := peer.gbs(*data):
                row[peer.column] = f"{100 * gbs / ceiling_gbs:.1f}"
        except Exception as error:  # a peer can fail in any way, and must not cost the others
            note(f"{peer.column} is left out of {name_of(row)}: {error}")
        # Each peer keeps freed memory for itself.
        import_module("torch").cuda.empty_cache()
        if peer.package == "cupy" and "cupy" in sys.modules:
            sys.modules["cupy"].get_default_memory_pool().free_all_blocks()


def name_of(row: Row) -> str:
    sides = " x ".join(map(str, shape_and_axes(row)[0]))
    return row.get("name") or f"{sides} of {row['bytes']} bytes"


def save(record: Path, rows: list[Row], about: dict[str, Any]) -> None:
    with record.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    record.with_suffix(".json").write_text(json.dumps(about, indent=1) + "\n")


def summary(rows: list[Row]) -> list[str]:
    """The geometric means, and each workload on which a peer is ahead."""
    columns = ["cublas", *(peer.column for peer in PEERS)]
    scored = [
        (row, float(row["ours"]), *max((float(row[column] or 0), column) for column in columns))
        for row in rows
        if row["ours"]
    ]
    lines = [
        f"{peer} is ahead on {name_of(row)}: {best} against {ours}"
        for row, ours, best, peer in scored
        if best > ours
    ]
    ours_all, best_all = [score[1] for score in scored], [score[2] for score in scored]
    for name, scores in [("the library", ours_all), ("the best peer of each row", best_all)]:
        if scores and min(scores) > 0:
            mean = statistics.geometric_mean(scores)
            lines.append(f"{name}: geometric mean {mean:.1f}, worst {min(scores)}")
    return lines


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="?",
        help="a CSV with the columns bytes,batch,rows,cols or name,bytes,shape,axes "
        "(default: the 18 standard workloads)",
    )
    parser.add_argument(
        "--record", type=Path, required=True, metavar="FILE.csv", help="where the results go"
    )
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=[peer.column for peer in PEERS],
        help="leave a peer out; the two compilers take seconds for each workload",
    )
    parser.add_argument("--scoreboard", help="a built scoreboard binary (default: cargo run)")
    return parser.parse_args()


def run_scoreboard(arguments: argparse.Namespace) -> int:
    """Its exit code: 0, or 1 if a workload failed. Anything worse ends the script."""
    command = [arguments.scoreboard] if arguments.scoreboard else [*CARGO_RUN, "--"]
    command += ["--record", str(arguments.record), *filter(None, [arguments.workloads])]
    try:
        code = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    except OSError as error:
        sys.exit(f"error: cannot run {command[0]} ({error}); give a binary with --scoreboard")
    if code not in (0, 1):
        sys.exit(f"error: `{shlex.join(command)}` failed")
    return code


def main() -> int:
    arguments = parse_arguments()
    if not util.find_spec("torch"):
        sys.exit("error: PyTorch is missing; run `python3 -m pip install torch`")
    # JAX must leave memory for the others.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if not import_module("torch").cuda.is_available():
        sys.exit("error: PyTorch sees no GPU; check `nvidia-smi`, and that it is a CUDA build")

    code = run_scoreboard(arguments)
    record: Path = arguments.record
    rows = list(csv.DictReader(record.read_text("utf-8").splitlines(keepends=True)))
    about = json.loads(record.with_suffix(".json").read_text("utf-8"))

    peers = []
    for peer in PEERS:
        if peer.column in arguments.without:
            continue
        if not util.find_spec(peer.package):
            note(f"{peer.package} is not installed, so its column stays empty")
            continue
        peers.append(peer)
        about["methods"][peer.column] = peer.method
        about["versions"][peer.column] = peer.version()

    printer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    printer.writeheader()
    for row, timings in zip(rows, about["timings"], strict=True):
        # No peer works in place.
        if row["ours"] and row.get("in_place") != "yes":
            add_peers(row, timings["ceiling"]["gbs"], peers)
        printer.writerow(row)
        sys.stdout.flush()
        save(record, rows, about)
    for line in summary(rows):
        note(line)
    return code


if __name__ == "__main__":
    sys.exit(main())

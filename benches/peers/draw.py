"""Print a list of permutations that nobody chose, for the scoreboard."""

import argparse
import math
import random

ELEMENT_BYTES = [1, 2, 2, 4, 4, 8]
CASTS = [
    (4, "float32 to bfloat16"),
    (2, "float16 to float32"),
    (2, "bfloat16 to float8_e4m3fn"),
    (4, "float32 to float8_e4m3fn"),
    (2, "float16 to bfloat16"),
]
RANKS = [2, 3, 3, 4, 4, 5, 6, 8]


def side(dice: random.Random, about: float) -> int:
    """Half of the sides are any number, a quarter a power of two, and a quarter a multiple of 8."""
    length = max(2, round(about))
    power_of_two: int = 2 ** round(math.log2(length))
    return dice.choice([length, length, power_of_two, max(2, 8 * round(length / 8))])


def draw(dice: random.Random, least_mb: int, most_mb: int, sizes: list[int]) -> str:
    """One workload, without its name."""
    while True:
        size, rank = dice.choice(sizes), dice.choice(RANKS)
        weights = [dice.random() + 0.15 for _ in range(rank)]
        cells = math.exp(dice.uniform(math.log(least_mb), math.log(most_mb))) * 1e6 / size
        shape = [side(dice, cells ** (weight / sum(weights))) for weight in weights]
        axes = dice.sample(range(rank), rank)
        if axes != sorted(axes) and least_mb <= math.prod(shape) * size / 1e6 <= most_mb:
            return f"{size},{'x'.join(map(str, shape))},{' '.join(map(str, axes))}"


def draw_skinny(dice: random.Random, least_mb: int, most_mb: int, sizes: list[int]) -> str:
    """A batch of matrices with one short side, which `draw` seldom gives."""
    while True:
        size = dice.choice(sizes)
        batch = side(dice, 2 ** dice.uniform(*dice.choice([(1, 12), (12, 15)])))
        batch = dice.choice([1, batch, batch])
        short = side(dice, dice.choice([dice.uniform(2, 320), 2 ** dice.uniform(1, 8)]))
        long = side(dice, dice.uniform(least_mb, most_mb) * 1e6 / (size * batch * short))
        rows, cols = dice.sample([short, long], 2)
        if least_mb <= batch * rows * cols * size / 1e6 <= most_mb:
            return f"{size},{batch}x{rows}x{cols},0 2 1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["seed", "count", "least_mb", "most_mb"]:
        parser.add_argument(name, type=int)
    parser.add_argument("--casts", action="store_true", help="give them five casts in turn")
    parser.add_argument("--skinny", action="store_true", help="draw matrices with a short side")
    parser.add_argument("--bytes", action="store_true", help="draw only elements of one byte")
    arguments = parser.parse_args()
    if not 0 < arguments.least_mb < arguments.most_mb:
        parser.error("make least_mb above 0, and most_mb above that")
    dice = random.Random(arguments.seed)
    draw_one = draw_skinny if arguments.skinny else draw
    plain_sizes = [1] if arguments.bytes else ELEMENT_BYTES
    print("name,bytes,shape,axes" + (",cast" if arguments.casts else ""))
    for number in range(1, arguments.count + 1):
        size, cast = CASTS[number % len(CASTS)]
        sizes, ending = ([size], f",{cast}") if arguments.casts else (plain_sizes, "")
        print(f"d{number},{draw_one(dice, arguments.least_mb, arguments.most_mb, sizes)}{ending}")


if __name__ == "__main__":
    main()

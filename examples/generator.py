"""A whole feedback-driven test generator: generator.py PROGRAM SUITE.zip"""

import random
import re
import sys
from pathlib import Path

import suitecov

ROUNDS = 5000


def mutate(test: list[int], constants: list[int]) -> list[int]:
    """Changes or inserts a few inputs, and appends some in case the program now reads further."""
    child = test + random.choices(constants, k=4)
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(child))
        value = random.choice([random.choice(constants), child[place], random.randint(-1000, 1000)])
        child[place : place + random.randint(0, 1)] = [value + random.choice([-1, 0, 0, 1])]
    return child


def main(program: str, suite: str) -> None:
    random.seed(0)
    constants = [0, *sorted({int(number) for number in re.findall(rb"\b\d+\b", Path(program).read_bytes())})]
    corpus: list[list[int]] = [[]]

    with suitecov.Session(program, timeout=1) as session:
        for _ in range(ROUNDS):
            test = mutate(random.choice(corpus), constants)
            result = session.run(test)
            if result.new:
                corpus.append(test[: result.inputs_used])
            if result.covered == result.total:
                break

        print(f"{session.write(suite)} tests cover {result.covered} of {result.total} goals")


if __name__ == "__main__":
    main(*sys.argv[1:])

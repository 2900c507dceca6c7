from types import SimpleNamespace

import numpy as np
import pytest

from rfcdesign.studies.optimisers.genetic import GeneticAlgorithm


def plain_generations(f, n, rng, population, bits, gap, pressure, crossover, mutation):
    """The algorithm on lists of single bits. It makes the same draws in the same order."""
    length, count = n * bits, max(int(population * gap + 0.5), 2)

    def decoded(chromosome):
        binary = [np.cumsum(chromosome[i : i + bits]) % 2 for i in range(0, length, bits)]
        return [int("".join(map(str, digits)), 2) / (2**bits - 1) for digits in binary]

    words = rng.integers(2**bits, size=(population, n), dtype=np.uint32)
    people = [[int(b) for word in row for b in format(word, f"0{bits}b")] for row in words]
    yield [decoded(one) for one in people]
    while True:
        values = [f(np.array([decoded(one)]))[0] for one in people]
        order = sorted(range(population), key=values.__getitem__)
        by_rank = np.linspace(pressure, 2 - pressure, population)
        fitness = [by_rank[[values[j] == values[i] for j in order]].mean() for i in order]
        start, wheel = rng.random(), np.cumsum(fitness)
        chosen = [np.argmax(wheel > (start + k) * population / count) for k in range(count)]
        children = [list(people[order[rank]]) for rank in rng.permutation(chosen)]
        cuts, chances = rng.integers(1, length, count // 2), rng.random(count // 2)
        for pair, (cut, chance) in enumerate(zip(cuts, chances, strict=True)):
            a, b = children[2 * pair : 2 * pair + 2]
            if chance < crossover:
                a[cut:], b[cut:] = b[cut:], a[cut:]
        flips = rng.binomial(count * length, mutation / length)
        for place in rng.choice(count * length, flips, replace=False):
            children[place // length][place % length] ^= 1
        yield [decoded(child) for child in children]
        for worst, child in zip(order[-count:], children, strict=True):
            people[worst] = child


@pytest.mark.parametrize(
    ("n", "options"),
    [
        (3, {"population": 30}),
        (1, {"population": 11, "bits": 32, "gap": 1.0}),
        (4, {"population": 12, "bits": 3, "gap": 0.5, "pressure": 1.5, "mutation": 2.0}),
    ],
)
def test_packed_words_give_the_generations_of_plain_bits(n, options):
    def f(x):
        return np.round(np.sin(9 * x).sum(axis=1), 1)  # rounded, so that there are ties

    algorithm = GeneticAlgorithm(**options)
    twin = plain_generations(f, n, np.random.default_rng(5), **algorithm.model_dump())
    generations = []

    def evaluate(x):
        assert x.tolist() == next(twin)
        generations.append(x)
        if len(generations) == 8:
            raise StopIteration
        return f(x), x[:, :0]

    with pytest.raises(StopIteration):
        algorithm.search(SimpleNamespace(evaluate=evaluate), n, np.random.default_rng(5))


def test_the_defaults_are_those_of_the_paper():
    paper = {"population": 1000, "bits": 20, "gap": 0.9, "pressure": 2, "crossover": 0.7}
    assert GeneticAlgorithm().model_dump() == paper | {"mutation": 0.7}

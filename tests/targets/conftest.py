import numpy as np
import pytest

from rfcdesign import Target


@pytest.fixture
def write(tmp_path):
    def written(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode())
        return path

    return written


@pytest.fixture
def random_target():
    """Draws a target whose shares span three powers of ten."""

    def drawn(seed, n, highest=None):
        rng = np.random.default_rng(seed)
        names = [f"x{i + 1}" for i in range(n)]
        subsets = [(name,) for name in names if rng.random() < 0.7]
        for _ in range(rng.integers(1, 2 * n)):
            order = rng.integers(2, min(n, highest or n) + 1)
            subsets.append(tuple(sorted(rng.choice(names, order, replace=False).tolist())))
        shares = {subset: 10 ** rng.uniform(-3, 0) for subset in subsets}
        return Target(shares, normalize=True, names=names)

    return drawn

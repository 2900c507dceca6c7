import pytest

import rfcdesign as rfc
from tests.twins import points

SHARES = '[indices]\nx1 = 0.4\n"x1,x2" = 0.6\n'


def read(folder, text, **options):
    (folder / "spec.toml").write_bytes(text.encode())
    return rfc.read_spec(folder / "spec.toml", **options)


def test_a_spec_is_the_same_as_the_arguments(tmp_path):
    text = """
        Seed = 3
        method = "Exact"
        mean = 10
        variance = 2.5
        normalize = true
        [variables]
        "débit" = [0, 2]
        load = { distribution = "normal", mean = 1, sd = 2 }
        [Indices]
        load = 1
        "load, débit" = 3
        [fields]
        resolution = 7
        values = { set = [-1, 2], probabilities = [0.6, 0.4] }
        [fields.subsets."débit,load"]
        layers = [2, 4]
    """
    problem = rfc.design(**read(tmp_path, "\ufeff" + text.replace("\n", "\r\n")))
    values = {-1: 0.6, 2: 0.4}
    same = rfc.design(
        {"load": 0.25, ("débit", "load"): 0.75},
        variables={"débit": (0, 2), "load": {"distribution": "normal", "mean": 1, "sd": 2}},
        fields={
            "load": rfc.FieldOptions(resolution=7, values=values),
            "débit,load": rfc.FieldOptions(layers=[2, 4], values=values),
        },
        seed=3,
        mean=10,
        variance=2.5,
    )
    assert (problem(points(same, 20)) == same(points(same, 20))).all()


@pytest.mark.parametrize(
    ("table", "target"),
    [
        ('family = "power_law"\nn = 4\nk = 2', rfc.Target.power_law(4, 2)),
        ('family = "by_order"\nn = 3\nshares = [0.5, 0.5]', rfc.Target.by_order(3, [0.5, 0.5])),
        ('family = "sparse"\nn = 9\ninteractions = 4', rfc.Target.sparse(9, 4, seed=5)),
        ('family = "read"\npath = "table.csv"', rfc.Target({"a": 0.2, "b": 0.3, "a,b": 0.5})),
    ],
)
def test_families(tmp_path, table, target):
    (tmp_path / "table.csv").write_text("name,S1,ST\na,0.2,0.7\nb,0.3,0.8\n")
    found = read(tmp_path, f"seed = 5\n[target]\n{table}")["target"]
    assert dict(found) == pytest.approx(dict(target))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"either an \[indices\]"),
        ("sead = 1\n" + SHARES, "did you mean 'seed'"),
        ("seed = 1.5\n" + SHARES, r"seed is 1\.5"),
        ("seed = 1\nSEED = 2\n" + SHARES, "given twice"),
        (SHARES + "seed = 0\n", r"move it above \[indices\]"),
        (SHARES + "resolution = 5\n", r"move it under \[fields\]"),
        (SHARES + '"x2,x1" = 0.1\n', "given twice"),
        (SHARES + "x1,x3 = 0.1\n", "line 4.*quotes"),
        (SHARES + "x3 = nan\n", "share of x3 is nan"),
        (SHARES + 'x3 = "0.1"\n', "share of x3"),
        (SHARES + "x3 = 0.1\n", r"sum to 1\.1, not 1.*normalize = true"),
        (SHARES + "[fields]\nresolutoin = 3\n", "did you mean 'resolution'"),
        (SHARES + "[fields]\nsubsets = 3\n", "as a table"),
        ("variables = 1\n" + SHARES, "unknown variable 'x2'"),
        ('[target]\nfamily = "powerlaw"', "did you mean 'power_law'"),
        ('[target]\nfamily = "power_law"\nn = 3', "needs k"),
        ('[target]\nfamily = "chain"\nn = 3\nskwe = 1', "did you mean 'skew'"),
        ('base = "this_module_must_not_be_imported:f"\n' + SHARES, "--allow-import"),
    ],
)
def test_mistakes_are_named_with_the_file(tmp_path, text, message):
    with pytest.raises(rfc.RfcError, match=r"spec\.toml.*" + message):
        read(tmp_path, text)


TWO = "[responses.a]\nindices = { x1 = 0.5, x2 = 0.5 }\n[responses.b]\nindices = { x1 = 1 }\n"


def test_a_systems_spec_is_the_same_as_the_arguments(tmp_path):
    text = """
        Seed = 2
        variables = 3
        variance = 4
        landscape = "smooth"
        [Responses.Mass]
        indices = { x1 = 0.5, x2 = 0.3, x3 = 0.2 }
        Mean = 7
        [Responses.stress]
        target = { family = "by_order", n = 3, shares = [0.6, 0.4] }
        landscape = "rugged"
        fields = { resolution = 5 }
        variance = 9
        [correlation]
        "stress, Mass" = -0.4
        [constraints]
        stress = { high = 1 }
    """
    system = rfc.design_system(**read(tmp_path, text))
    twin = rfc.design_system(
        {"Mass": {"x1": 0.5, "x2": 0.3, "x3": 0.2}, "stress": rfc.Target.by_order(3, [0.6, 0.4])},
        correlation={("Mass", "stress"): -0.4},
        constraints={"stress": (None, 1)},
        landscape={"Mass": "smooth"},
        fields={"stress": rfc.FieldOptions(resolution=5)},
        mean={"Mass": 7},
        variance={"Mass": 4, "stress": 9},
        seed=2,
    )
    x, values = twin.sample(20)
    assert (system(x) == values).all()
    assert (system.limits, system.objectives) == (twin.limits, ("Mass",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO + '[correlation]\n"a,b" = 0.1\nfeasible = 0.2', "move it above the first table"),
        (TWO + "[constraints]\nb = 2", "say which limit"),
        (TWO + "[constraints]\nb = { hgih = 2 }", "constraints.b.*hgih"),
        (TWO + "[responses.c]\nmean = 1", r"in responses.c: give either an \[indices\]"),
        (TWO + "[indices]\nx1 = 1", "move it under a response"),
        ('method = "exact"\n' + TWO, "takes no method"),
        ('constraints = ["b"]\n' + SHARES, "constraints is for a system"),
    ],
)
def test_a_faulty_spec_of_a_system_names_the_cause(tmp_path, text, message):
    with pytest.raises(rfc.RfcError, match=message):
        read(tmp_path, text)

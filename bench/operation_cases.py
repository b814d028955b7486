"""What operations.py times: a fixed list of single operations, and others that are drawn from a seed."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

Call = Callable[..., Any]  # takes the library, and then the arrays
FLOATS, INTEGERS = ("f4", "f4", "f8", "f2"), ("i4", "i8", "u1", "i2")
ORDERS = "random", "random", "sorted", "constant", "skewed"


class Data(NamedTuple):
    """Floats are normal, and integers lie below `top`."""

    shape: tuple[int, ...]
    dtype: str = "f4"
    top: int = 100
    order: str = "random"  # or another of ORDERS, "permutation" or "ones"
    view: str = "whole"  # or "transposed", "stepped" or "cut"

    def stored_shape(self) -> tuple[int, ...]:
        *outer, last = self.shape
        shapes = {"transposed": self.shape[::-1], "stepped": (*outer, 2 * last), "cut": (*outer, last + 1)}
        return shapes.get(self.view, self.shape)

    def make(self, xp: Any) -> Any:
        """The memory that the view is of."""
        generator, size = xp.random.default_rng(self.top), math.prod(self.stored_shape())
        if self.order == "permutation":
            values = generator.permutation(size)
        elif self.order in ("constant", "ones"):
            values = xp.full(size, 1 if self.order == "ones" else self.top // 2)
        elif self.dtype[0] == "f":
            values = generator.standard_normal(size, "f4")
            values = values * values * values if self.order == "skewed" else values
        elif self.order == "skewed":
            values = generator.random(size) ** 8 * self.top
        else:
            values = generator.integers(0, self.top, size)
        return (xp.sort(values) if self.order == "sorted" else values).astype(self.dtype).reshape(self.stored_shape())

    def viewed(self, stored: Any) -> Any:
        if self.view == "transposed":
            return stored.swapaxes(0, -1)
        return stored[..., ::2] if self.view == "stepped" else stored[..., 1:] if self.view == "cut" else stored

    def __str__(self) -> str:
        below = f"<{self.top}" if self.dtype[0] in "iu" and self.order != "permutation" else ""
        words = [word for word in (self.order, self.view) if word not in ("random", "whole")]
        return " ".join([f"{self.dtype}{below}[{'x'.join(map(str, self.shape))}]", *words])


class Case(NamedTuple):
    name: str
    arrays: list[Data]
    numpy: Call  # for CuPy, whose results ours must match
    pytorch: Call | None = None  # if it differs from that
    ours: Call | None = None  # likewise
    tolerance: float = 0  # as a share of the largest result


def put(xp: Any, a: Any, indices: Any, values: Any) -> Any:
    xp.put(a, indices, values)
    return a


def assign(_: Any, a: Any, indices: Any, values: Any) -> Any:
    a[indices] = values
    return a


def lookup(_: Any, a: Any, indices: Any) -> Any:
    return a[indices]


def method(name: str, *arguments: Any) -> Call:
    return lambda _, a: getattr(a, name)(*arguments)


def function(name: str, *arguments: Any, **options: Any) -> Call:
    return lambda xp, *arrays: getattr(xp, name)(*arrays, *arguments, **options)


def sort(name: str, data: Data, axis: int = -1) -> Case:
    return Case(name, [data], function("sort", axis))


def argsort(name: str, data: Data, axis: int = -1) -> Case:
    stable = function("argsort", axis, kind="stable")
    return Case(name, [data], stable, function("argsort", dim=axis, stable=True))


def top(name: str, data: Data, k: int) -> Case:
    """The greatest of each row in order, and their indices."""

    def by_sorting(xp: Any, a: Any) -> Any:
        order = xp.argsort(-a, kind="stable")[..., :k]
        return xp.take_along_axis(a, order, -1), order

    return Case(name, [data], by_sorting, function("topk", k), function("top_k", k))


def sum_by_key(name: str, keys: Data, values: Data) -> Case:
    def pytorch(torch: Any, k: Any, v: Any) -> Any:
        return torch.zeros(keys.top, device="cuda").index_add_(0, k, v)

    def ours(gp: Any, k: Any, v: Any) -> Any:
        return gp.group_by(k, [("sum", v)])[1][0]

    return Case(name, [keys, values], function("bincount"), pytorch, ours, 1e-4)


def histogram(name: str, data: Data, bins: int) -> Case:
    def numpy(xp: Any, a: Any) -> Any:
        return xp.histogram(a, bins, range=(-4, 4))[0]

    return Case(name, [data], numpy, function("histc", bins, -4, 4), tolerance=1e-4)


def fixed(power: int) -> list[Case]:
    """On 2**power elements. The names are those for 2**25."""
    n, side = 1 << power, 1 << (power * 2 // 5)
    x, million = Data((n,)), n >> 5

    def shaped(*inner: int) -> Data:
        return Data((n // math.prod(inner), *inner))

    def sums(name: str, data: Data, axis: int) -> Case:
        return Case(name, [data], method("sum", axis), tolerance=1e-4)

    return [
        sort("sort/f32", x),
        sort("sort-small-range", Data((n,), "i8", 1 << 20)),
        sort("sort/f64", Data((n,), "f8")),
        argsort("argsort", x),
        sort("sort/rows-of-32", shaped(32)),
        sort("sort/rows-of-1024", shaped(side)),
        sort("sort/rows-of-2^17", shaped(n >> 8)),
        sort("sort/columns", shaped(4 * side), 0),
        top("top-k/flat", x, 100),
        top("top-k/rows", shaped(n >> 8), 50),
        Case("argmax/flat", [x], method("argmax")),
        Case("argmax/rows", [shaped(side)], method("argmax", 1)),
        sums("sum/rows-of-1024", shaped(side), 1),
        sums("sum/1024-columns", shaped(side), 0),
        sums("sum/8-columns", shaped(8), 0),
        sums("sum/rows-of-8", shaped(8), 1),
        sums("sum/middle-axis", shaped(side, side), 1),
        Case("cumsum/middle-axis", [shaped(side, side)], method("cumsum", 1), tolerance=1e-4),
        Case("cumprod/f64", [Data((n,), "f8", order="ones")], method("cumprod", 0)),
        Case("cumsum/bool", [Data((n,), "?", 2)], method("cumsum", 0)),
        Case("mask", [x, Data((n,), "?", 2)], lookup),
        Case("gather", [x, Data((n,), "i8", n)], lookup),
        Case(
            "scatter",
            [Data((n,), top=1), Data((n,), "i8", order="permutation"), x],
            put,
            lambda _, a, indices, values: a.put_(indices, values),
        ),
        Case("searchsorted", [Data((million,), order="sorted"), x], function("searchsorted")),
        Case("unique", [Data((n,), "i8", 1000)], function("unique")),
        Case("bincount", [Data((n,), "i8", million)], function("bincount")),
        histogram("histogram", x, 100),
        sum_by_key("sum-by-key/6-groups", Data((n,), "i4", 6), x),
        sum_by_key("sum-by-key/1000-groups", Data((n,), "i4", min(1000, million)), x),
        sum_by_key("sum-by-key/2^20-groups", Data((n,), "i4", million), x),
        Case("astype", [x], method("astype", "f8"), method("double")),
    ]


class Draw:
    """One case for a seed. At another `power` it is the same but for its extents."""

    def __init__(self, seed: str, power: int) -> None:
        self.random = random.Random(seed)
        self.size = int(2 ** (power - 2 * self.random.random()))

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def up_to(self, most: int) -> int:
        """Each magnitude is as likely, and half are powers of two."""
        exponent = 1 + self.random.random() * (math.log2(max(most, 2)) - 1)
        return int(2 ** self.pick(exponent, math.floor(exponent)))

    def shape(self, ndim: int) -> tuple[int, ...]:
        extents: list[int] = []
        for _ in range(ndim - 1):
            extents.append(self.up_to(self.size // math.prod(extents) // 2))
        extents.append(max(self.size // math.prod(extents), 2))
        return tuple(self.random.sample(extents, ndim))

    def data(self, ndim: int, dtypes: tuple[str, ...] = FLOATS + INTEGERS) -> Data:
        dtype = self.pick(*dtypes)
        view = self.pick("whole", "whole", "whole", "transposed" if ndim > 1 else "whole", "stepped", "cut")
        most = 2 ** min(8 * int(dtype[1]) - 1, 40)
        return Data(self.shape(ndim), dtype, self.up_to(most), self.pick(*ORDERS), view)

    def along_axis(self, dtypes: tuple[str, ...] = FLOATS + INTEGERS) -> tuple[Data, int]:
        data = self.data(self.pick(1, 2, 2, 2, 3, 3), dtypes)
        return data, self.random.randrange(len(data.shape))

    def indices(self, shape: tuple[int, ...], top: int) -> Data:
        return Data(shape, self.pick("i8", "i8", "i4"), top, self.pick(*ORDERS))

    def reduce(self) -> Case:
        name = self.pick("sum", "sum", "amax", "mean")
        data, axis = self.along_axis(
            {"mean": ("f4", "f8"), "sum": ("f4", "f8", *INTEGERS)}.get(name, FLOATS + INTEGERS)
        )
        return Case(f"{name}({axis})", [data], function(name, axis), tolerance=0 if name == "amax" else 0.02)

    def statistic(self) -> Case:
        """The reductions that are more than a fold of one axis."""
        name, (data, axis) = self.pick("var", "any", "count_nonzero", "sum", "amax"), self.along_axis(("f4", "f8"))
        if name == "var":
            data = data._replace(order="random") if data.order == "constant" else data
            return Case(
                f"var({axis})", [data], method("var", axis), function("var", axis, correction=0), tolerance=0.02
            )
        if name in ("any", "count_nonzero"):
            return Case(f"{name}({axis})", [data], function(name, axis))
        axes = tuple(sorted({axis, (axis + 1) % len(data.shape)}))
        return Case(f"{name}{axes}", [data], function(name, axes), tolerance=0.02)

    def extreme(self) -> Case:
        name, (data, axis) = self.pick("argmax", "argmin"), self.along_axis()
        return Case(f"{name}({axis})", [data], method(name, axis))

    def scan(self) -> Case:
        data, axis = self.along_axis(("f4", "f4", "f8", "i4", "i8"))
        return Case(f"cumsum({axis})", [data], method("cumsum", axis), tolerance=1e-3)

    def mask(self) -> Case:
        data = self.data(self.pick(1, 1, 2))
        return Case("mask", [data, Data(data.shape[:1], "?", self.pick(2, 2, 10), self.pick(*ORDERS))], lookup)

    def gather(self) -> Case:
        data, axis = self.along_axis()
        extent = data.shape[axis]
        table = data._replace(shape=(self.up_to(extent),)) if len(data.shape) == 1 else data
        arrays = [table, self.indices((extent,), table.shape[axis])]
        return Case(f"take({axis})", arrays, lambda _, a, indices: a[(*[slice(None)] * axis, indices)])

    def gather_along(self) -> Case:
        data, axis = self.along_axis()
        arrays = [data, self.indices(data.shape, data.shape[axis])._replace(dtype="i8")]
        pytorch = lambda _, a, indices: a.gather(axis, indices)  # noqa: E731
        return Case(f"take_along_axis({axis})", arrays, function("take_along_axis", axis), pytorch)

    def scatter(self) -> Case:
        data = self.data(self.pick(1, 2))
        places = Data(data.shape[:1], self.pick("i8", "i4"), order="permutation")
        return Case("assign", [data, places, Data(data.shape, data.dtype, 101)], assign)

    def sort(self) -> Case:
        kind, (data, axis) = self.pick(sort, argsort), self.along_axis()
        return kind(f"{kind.__name__}({axis})", data, axis)  # type: ignore[no-any-return]

    def top(self) -> Case:
        data = self.data(self.pick(1, 2), FLOATS)
        k = self.up_to(min(data.shape[-1], 2048))
        return top(f"top({k})", data, k)

    def search(self) -> Case:
        wanted = self.data(1, ("f4", "f8", "i4", "i8"))
        table = Data((self.up_to(self.size),), wanted.dtype, wanted.top + 1, "sorted")
        return Case("searchsorted", [table, wanted], function("searchsorted"))

    def count(self) -> Case:
        if (name := self.pick("unique", "bincount", "histogram")) == "histogram":
            bins = self.up_to(1 << 12)
            return histogram(f"histogram({bins})", self.data(1, ("f4", "f8")), bins)._replace(tolerance=1e-2)
        return Case(name, [self.indices((self.size,), self.up_to(self.size))], function(name))


KINDS = (
    "reduce",
    "statistic",
    "extreme",
    "scan",
    "mask",
    "gather",
    "gather_along",
    "scatter",
    "sort",
    "top",
    "search",
    "count",
)


def drawn(seed: int, count: int, kinds: list[str], power: int) -> list[Case]:
    """The kinds take turns. A case depends only on the seed, its kind and its number among those of that kind."""
    cases = []
    for i in range(count):
        name = f"{kinds[i % len(kinds)]}/{seed}.{i // len(kinds)}"
        case: Case = getattr(Draw(name, power), kinds[i % len(kinds)])()
        cases.append(case._replace(name=f"{name}: {case.name} of {', '.join(map(str, case.arrays))}"))
    return cases

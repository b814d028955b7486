"""A dozen whole programs, as NumPy's users write them. `xp` is numpy, cupy or gpuprim, and nothing else differs.

A simulation takes its sizes and sets itself up. The others take their data, which is on the device beforehand.
"""

from typing import Any

Namespace = Any
Array = Any


def jacobi(xp: Namespace, n: int, rounds: int) -> Array:
    """Smooths a grid, with two arrays that take turns."""
    x = xp.linspace(0, 40, n)
    a = xp.sin(x * x)[:, None] * xp.cos(x)
    b = a.copy()
    for _ in range(rounds):
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1])
        a[1:-1, 1:-1] = 0.2 * (b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[:-2, 1:-1] + b[2:, 1:-1])
    return a


def heat(xp: Namespace, n: int, steps: int) -> Array:
    """A hot block and a hot wall in a cube."""
    u = xp.zeros((n, n, n))
    u[n // 4 : n // 2, n // 3 : n // 2, n // 4 : -n // 4] = 100.0
    u[0] = 20.0
    for _ in range(steps):
        centre = u[1:-1, 1:-1, 1:-1]
        along_x = u[2:, 1:-1, 1:-1] - 2.0 * centre + u[:-2, 1:-1, 1:-1]
        along_y = u[1:-1, 2:, 1:-1] - 2.0 * centre + u[1:-1, :-2, 1:-1]
        along_z = u[1:-1, 1:-1, 2:] - 2.0 * centre + u[1:-1, 1:-1, :-2]
        u[1:-1, 1:-1, 1:-1] += 0.125 * (along_x + along_y + along_z)
    return u


def fdtd(xp: Namespace, n: int, steps: int) -> tuple[Array, ...]:
    """Maxwell's equations on a staggered grid, with a source along one edge."""
    x = xp.linspace(-3, 3, n)
    hz = xp.exp(-(x**2))[:, None] * xp.cos(50 * x)
    ex, ey = xp.zeros((n, n)), xp.zeros((n, n))
    for step in range(steps):
        ey[0, :] = 0.1 * step
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return ex, ey, hz


def cavity(xp: Namespace, n: int, steps: int, sweeps: int) -> tuple[Array, ...]:
    """Incompressible flow in a square whose lid slides."""
    h, density, viscosity = 2 / (n - 1), 1.0, 0.1
    dt = 0.1 * h * h / viscosity
    u, v, p = xp.zeros((n, n)), xp.zeros((n, n)), xp.zeros((n, n))
    u[-1, :] = 1

    def by_x(f: Array) -> Array:
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)

    def by_y(f: Array) -> Array:
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def neighbours(f: Array) -> Array:
        return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]

    def advanced(f: Array, u: Array, v: Array, slope: Array) -> Array:
        here = f[1:-1, 1:-1]
        carried = u[1:-1, 1:-1] * (here - f[1:-1, :-2]) + v[1:-1, 1:-1] * (here - f[:-2, 1:-1])
        return here - dt / h * carried - dt / density * slope + viscosity * dt / h**2 * (neighbours(f) - 4 * here)

    for _ in range(steps):
        source = density * ((by_x(u) + by_y(v)) / dt - by_x(u) ** 2 - 2 * by_y(u) * by_x(v) - by_y(v) ** 2)
        for _ in range(sweeps):
            p[1:-1, 1:-1] = 0.25 * (neighbours(p) - h**2 * source)
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[:, 0] = p[:, 1]
            p[-1, :] = 0
        old_u, old_v = u.copy(), v.copy()
        u[1:-1, 1:-1] = advanced(old_u, old_u, old_v, by_x(p))
        v[1:-1, 1:-1] = advanced(old_v, old_u, old_v, by_y(p))
    return u, v, p


def floyd_warshall(xp: Namespace, lengths: Array) -> Array:
    """The shortest way between every two towns."""
    paths = lengths.copy()
    for k in range(len(paths)):
        xp.minimum(paths, paths[:, k, None] + paths[k, :], out=paths)
    return paths


def great_circle(xp: Namespace, origins: Array, destinations: Array) -> Array:
    """Kilometres from each place to each other, by the haversine. A row is a latitude and a longitude in degrees."""
    lat1, lon1 = xp.radians(origins[:, 0, None]), xp.radians(origins[:, 1, None])
    lat2, lon2 = xp.radians(destinations[:, 0]), xp.radians(destinations[:, 1])
    a = xp.sin((lat2 - lat1) / 2) ** 2 + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * xp.arcsin(xp.sqrt(a))


def black_scholes(xp: Namespace, spot: Array, strike: Array, years: Array) -> tuple[Array, ...]:
    """The prices of European calls and puts."""
    rate, volatility = 0.02, 0.3

    def normal_below(d: Array) -> Array:
        """NumPy has no erf, so this is formula 26.2.17 of Abramowitz and Stegun."""
        t = 1 / (1 + 0.2316419 * xp.abs(d))
        series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
        tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    n1, n2 = normal_below(d1), normal_below(d1 - spread)
    discounted = strike * xp.exp(-rate * years)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def k_means(xp: Namespace, points: Array, clusters: int, rounds: int) -> tuple[Array, ...]:
    """Lloyd's algorithm, from the first points."""
    centres = points[:clusters].copy()
    for _ in range(rounds):
        distances = ((points[:, None, :] - centres) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        members = (labels[:, None] == xp.arange(clusters)).astype(points.dtype)
        centres = members.T @ points / members.sum(axis=0)[:, None]
    return centres, labels


def monte_carlo(xp: Namespace, generator: Any, paths: int, steps: int) -> tuple[Array, ...]:
    """The prices of a European and an Asian call, from random paths of a share's price."""
    spot, strike, rate, volatility, dt = 100.0, 95.0, 0.05, 0.2, 1 / steps
    noise = generator.standard_normal((paths, steps))
    returns = (rate - 0.5 * volatility**2) * dt + volatility * dt**0.5 * noise
    prices = spot * xp.exp(xp.cumsum(returns, axis=1))
    european = xp.maximum(prices[:, -1] - strike, 0).mean()
    asian = xp.maximum(prices.mean(axis=1) - strike, 0).mean()
    return european / (1 + rate), asian / (1 + rate)


def layer_norm(xp: Namespace, x: Array, gain: Array, bias: Array) -> Array:
    mean = x.mean(axis=-1, keepdims=True)
    variance = x.var(axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


def n_body(xp: Namespace, positions: Array, masses: Array, steps: int) -> tuple[Array, ...]:
    """Softened gravity between all pairs, by the leapfrog."""
    dt, softening = 0.01, 0.1

    def accelerations(positions: Array) -> Array:
        x, y, z = positions[:, 0], positions[:, 1], positions[:, 2]
        dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
        weights = (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
        return xp.stack([(dx * weights) @ masses, (dy * weights) @ masses, (dz * weights) @ masses], axis=1)

    positions, velocities = positions.copy(), xp.zeros_like(positions)
    pull = accelerations(positions)
    for _ in range(steps):
        velocities += pull * dt / 2
        positions += velocities * dt
        pull = accelerations(positions)
        velocities += pull * dt / 2
    return positions, velocities


def radial_average(xp: Namespace, image: Array, rings: int) -> Array:
    """The mean brightness of each ring round an image's centre."""
    y, x = (xp.arange(extent) - (extent - 1) / 2 for extent in image.shape)
    radius = xp.sqrt(x**2 + y[:, None] ** 2)
    width = min(image.shape) / 2 / rings
    means = xp.zeros(rings)
    for ring in range(rings):
        means[ring] = image[(radius >= ring * width) & (radius < (ring + 1) * width)].mean()
    return means

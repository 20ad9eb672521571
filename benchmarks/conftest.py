"""The `versus` fixture, which times gdfast beside its peers, and the table of ratios at the end."""

import time
import timeit

import pytest

RATIOS = pytest.StashKey[list[str]]()


def best_time(work, seconds=0.5):
    """Return the least time of `work` over at least three runs, after a warm-up."""
    time.sleep(0.15)  # until the last library's idle threads have stopped spinning
    once = timeit.timeit(work, number=1)
    return min(timeit.repeat(work, number=1, repeat=min(200, max(3, int(seconds / once)))))


@pytest.fixture
def versus(benchmark, request):
    """Time `ours`, then each `name: (work, target ratio)` of `peers`, and record the ratios."""

    def compare(ours, peers):
        time.sleep(0.15)
        benchmark.pedantic(ours, rounds=10, warmup_rounds=1)
        if benchmark.disabled:
            return
        our_time = benchmark.stats["min"]
        for name, (work, target) in peers.items():
            peer_time = best_time(work)
            benchmark.extra_info[name] = peer_time
            ratio = peer_time / our_time
            request.config.stash.setdefault(RATIOS, []).append(
                f"{request.node.name.removeprefix('test_'):44} {1e3 * our_time:8.2f} ms | "
                f"{name:14} {1e3 * peer_time:8.2f} ms | {ratio:6.2f}x"
                + (f", target {target:.3g}x{' MISSED' * (ratio < target)}" if target else "")
            )

    return compare


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(RATIOS, []):
        terminalreporter.section("gdfast | peer | peer's time over gdfast's")
        for line in lines:
            terminalreporter.line(line)

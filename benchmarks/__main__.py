"""Run all benchmarks, or those named, and print a table."""

import sys
import tempfile
from pathlib import Path

from benchmarks import busy_cluster, commands, live, policies, referents, servers, tenants

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        servers.cpu_per_mutation,
        servers.added_latency,
        servers.review_at_scale,
        servers.dearest_review,
        policies.own_rules,
        tenants.flood,
        referents.named_groups,
        live.live_cluster,
        commands.many_jobs,
        commands.one_file,
        commands.ten_times,
        commands.why_all,
        busy_cluster.busy_cluster,
        commands.impact,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
    print("| Measure | Result | Limit | Behind it |\n|---|---|---|---|")
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="gangkeeper-bench-") as directory:
            for measure, value, unit, limit, detail in BENCHMARKS[name](Path(directory)):
                suffix = unit if unit == "x" else f" {unit}"
                result = f"{value:.{2 if value < 10 else 1 if unit == 'x' else 0}f}{suffix}"
                missed = " (missed)" if value > limit else ""
                print(
                    f"| {measure} | {result}{missed} | {limit:g}{suffix} | {detail} |", flush=True
                )


if __name__ == "__main__":
    main(sys.argv[1:])

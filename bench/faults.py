"""Put searches and votes on scripted models through every fault, and compare with calm runs."""

import argparse
from contextlib import closing

from bench.commands import scratch_folder
from tests.support import faults, servers
from tests.support.scripted_server import scripted_server
from tests.support.stored import count


def check(label, database, jobs, expected):
    results, same = count(database, view="v_results"), faults.trails(database, "night") == expected
    print(
        f"{label}: {results} results of {jobs} jobs, {count(database, 'attempt > 1')} taken up "
        f"again, {count(database, 'errors > 0')} with errors; trails identical: {same}",
        flush=True,
    )
    if results != jobs or not same:
        raise SystemExit(1)


def disturb(method, args):
    with scratch_folder(), scripted_server() as server:
        run, expected = faults.write_inputs(server.models, args.jobs, method)
        with servers.postgresql_server(durable=True) as postgresql, servers.redis_server() as redis:
            cluster = faults.disturb_cluster(
                run, args.jobs, server, postgresql, redis, args.rounds, args.seed
            )
            with closing(cluster):
                check(f"{method}, cluster", cluster, args.jobs, expected)
        with closing(faults.disturb_embedded(run, args.jobs, 3 * args.rounds, args.seed)) as own:
            check(f"{method}, embedded", own, args.jobs, expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=2, help="Each has every kind of fault.")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    for method in faults.METHODS:
        disturb(method, args)
    with scratch_folder():
        found, expected = faults.overwrite_weights(jobs=200)
    print(f"weights overwritten: {len(found[0])} results; trails identical: {found == expected}")
    raise SystemExit(found != expected)


if __name__ == "__main__":
    main()

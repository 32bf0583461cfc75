"""A task farm: rank 0 gives each task to whichever worker asks first.

With an argument it prints that order, which only a replay repeats.
"""

import random
import sys
import time

from mpi4py import MPI

TASKS = 60
world = MPI.COMM_WORLD

if world.rank == 0:
    workers = []
    total = 0
    status = MPI.Status()
    for task in [*range(TASKS), *[None] * (world.size - 1)]:
        total += world.recv(status=status)
        workers.append(status.source)
        world.send(task, dest=status.source)
    print("total", total, "at", MPI.Wtime())
    if sys.argv[1:]:
        print("workers", *workers)
else:
    result = 0
    while True:
        request = world.isend(result, dest=0)
        while not request.Test():
            pass
        received = world.recv(source=0)
        if received is None:
            break
        time.sleep(random.random() / 500)
        result = received * received

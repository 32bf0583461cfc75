"""A race through mpi4py, whose pickled receives use matching probes."""

import random
import time

from mpi4py import MPI

comm = MPI.COMM_WORLD
start = MPI.Wtime()
if comm.rank == 0:
    print("recv", [comm.recv(tag=0) for _ in range(12)])
    requests = [comm.irecv(source=1 + i % 2, tag=1) for i in range(12)]
    print("waitany", [MPI.Request.waitany(requests)[1] for _ in range(12)])
    print("wtime", MPI.Wtime() - start)
else:
    for i in range(12):
        time.sleep(random.random() * 0.0015)
        comm.send((comm.rank, i), dest=0, tag=i // 6)
comm.allreduce(comm.rank)

"""Fields are reduced in the order of a set, which follows each process's hash seed."""
from array import array
from mpi4py import MPI

comm = MPI.COMM_WORLD
fields = {"heat": 300.0, "salt": 35.0, "wind": 7.0, "rain": 0.2}


def mean(value: float) -> float:
    out = array("d", [0.0])
    comm.Allreduce(array("d", [value]), out)
    return out[0] / comm.size


def main() -> None:
    config = comm.bcast({"steps": 2} if comm.rank == 0 else None)
    for _ in range(config["steps"]):
        for name in set(fields):
            fields[name] = mean(fields[name])
    if comm.rank == 0:
        print(fields)


main()

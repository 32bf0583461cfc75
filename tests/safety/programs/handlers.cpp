// handlers MODE: sends to a rank that does not exist, and leaves the error handler in some way.
#include <mpi.h>

#include <csetjmp>
#include <cstdio>
#include <string>

static std::jmp_buf back;
static std::string mode;

static void handle(MPI_Comm *comm, int *, ...) {
  if (mode == "call") MPI_Barrier(*comm);
  if (mode == "jump") std::longjmp(back, 1);
  if (mode == "throw") throw 1;
}

int main(int argc, char **argv) {
  int value = 0;
  mode = argv[1];
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  MPI_Comm_create_errhandler(handle, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    if (!setjmp(back) && MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) != MPI_SUCCESS)
      std::puts("returned");
  } catch (int) {
  }
  MPI_Barrier(MPI_COMM_WORLD);
  std::puts("went on");
  MPI_Finalize();
}

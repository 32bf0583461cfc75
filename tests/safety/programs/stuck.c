/* stuck MODE SENDER, on 3 ranks: rank 0 has a wildcard receive open while it waits for the sender
   in a call on a file or a window. The sender's send must finish first. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
  int rank, value = 0, *memory, sender = atoi(argv[2]);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(16, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  if (IS("lock") && rank == sender) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  if (rank == sender) MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (IS("file")) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
  }
  if (IS("fence")) MPI_Win_fence(0, window);
  if (IS("lock") && rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  if (IS("lock") && (rank == 0 || rank == sender)) MPI_Win_unlock(0, window);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_free(&window);
  MPI_Finalize();
}

/* races MODE SLOW: ranks 1 and 2 race to rank 0 through a call of MPI 4. Rank SLOW is late. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
  int rank, sender = -1;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Group group;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_group(comm, &group);
  if (IS("idup")) MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &comm, &request);
  if (IS("group")) MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  if (rank == atoi(argv[2])) usleep(500000);
  if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, comm);
  for (int i = 0; rank == 0 && i < 2; i++) {
    if (IS("exchange"))
      MPI_Isendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    else
      MPI_Irecv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
#ifdef MPICH
    for (int done = 0; IS("status") && !done;) MPI_Request_get_status_all(1, &request, &done, MPI_STATUSES_IGNORE);
#endif
    if (!IS("status")) MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("from %d\n", sender);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}

/* usage: endings HOW
 * After a race, whose order rank 0 prints, something goes wrong. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, value;

static void race(void) {
  for (int i = 0; i < (rank ? 8 : 16); i++) {
    if (rank) {
      usleep(rand() % 1500);
      MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      printf("%d", value);
    }
  }
  if (rank == 0) {
    printf("\n");
    fflush(stdout);
  }
}

/* No file can grow any more. */
static void fill_disk(void) {
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
  for (int i = 0; i < 20000; i++)
    MPI_Wtime();
}

static void use_window(void) {
  MPI_Win window;
  int *memory;
  MPI_Win_allocate(sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  for (int i = 0; i < 2; i++)
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  if (!strcmp(how, "early"))
    return 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  srand(getpid());
  race();
  if (!strcmp(how, "full"))
    fill_disk();
  if (!strcmp(how, "window"))
    use_window();
  if (!strcmp(how, "fork")) {
    if (fork() == 0)
      exit(7);
    wait(NULL);
  }
  if (rank == 0 && !strcmp(how, "segv"))
    raise(SIGSEGV);
  if (rank == 0 && !strcmp(how, "kill"))
    raise(SIGKILL);
  if (rank == 0 && !strcmp(how, "abort")) {
    MPI_Abort(MPI_COMM_WORLD, 5);
    /* In MPICH 5 it can return before the launcher's signal comes. */
    pause();
  }
  if (rank == 0 && !strcmp(how, "hang")) {
    alarm(1);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}

/* unseen MODE, on 2 ranks: does something whose effect no record shows. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS(name) (strcmp(argv[1], name) == 0)

static volatile int odd;

static void handle(int number) {
  if (number % 2) odd++;
}

int main(int argc, char **argv) {
  if (IS("exec") && !getenv("AGAIN")) {
    setenv("AGAIN", "1", 1);
    execv(argv[0], argv);
  }
  if (IS("fork")) {
    if (fork() == 0) _exit(0);
    wait(NULL);
  }
  MPI_Init(&argc, &argv);
  if (IS("child") && system("echo $$")) return 1;
  signal(SIGUSR1, handle);
  if (IS("handler")) raise(SIGUSR1);
  if (IS("shared") || IS("lock")) {
    MPI_Win window;
    int *memory;
    if (IS("shared")) MPI_Win_allocate_shared(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    if (IS("lock")) {
      MPI_Win_allocate(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
      MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
  }
  MPI_Finalize();
}

/* A function gains a branch with -DEDIT. argv[1] is its input, and argv[2] the exit status. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int g;

void f(int x) {
  if (x > 5)
    g = 1;
  else
    g = 2;
#ifdef EDIT
  if (x == 99)
    g = 3;
#endif
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  f(atoi(argv[1]));
  printf("g=%d\n", g);
  MPI_Finalize();
  return atoi(argv[2]);
}

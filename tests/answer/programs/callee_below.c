/* A value that comes of an integer from a function further down the file. */
#include <mpi.h>
#include <stdio.h>

static int scaled(int n);
static volatile int note;
static long ticks;
double cell;

/* So long that single steps through it would not end. */
static void idle(void) {
  for (long i = 0; i < 1000000000; i++)
    ticks = i;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  note = 1;
  int count = scaled(argc);
  idle();
  cell = count * 0.25;
  printf("%g\n", cell);
  return MPI_Finalize();
}

static int scaled(int n) { return n * 2; }

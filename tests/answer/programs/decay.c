// Several statements run between a value and its first message. The argument is a limit.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#define CELLS 3000

static double mass[CELLS], heat[CELLS], ticks;

static void tick(int signal) {
  (void)signal;
  ticks += 0.5;
}

static void decay(int step) {
  double rate = 1.0 / (step + 1); // the rate
#pragma omp parallel for schedule(dynamic, 100)
  for (int i = 0; i < CELLS; i++)
    mass[i] = mass[i] - rate * 0.125 * mass[i]; // decays
}

static double warm(void) {
  double total = 0;
  for (int i = 0; i < CELLS; i++) {
    heat[i] = heat[i] + mass[i]; // warms
    total += heat[i];
  }
  return total;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (getenv("TICK")) {
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  }
  for (int i = 0; i < CELLS; i++)
    mass[i] = 1 + i % 7;
  int limit = atoi(argv[1]), hot = 0;
  static struct {
    double seconds;
  } timer;
  for (int step = 0; step < 40; step++) {
    double start = MPI_Wtime();
    decay(step);
    double own = warm(), all;
    timer.seconds += MPI_Wtime() - start;
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (heat[0] > limit) // too hot
      hot++;
    if (step == 39)
      printf("%a %d\n", all, hot);
  }
  MPI_Finalize();
}

/* usage: shared_lines INPUT BITS
 * Loops whose end and start are on one line, or in one function. The 100th iteration of one reads another number. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 300 };
double in[10][LENGTH + 1], out[10][LENGTH + 1];

#define SWEEP for (i = 0;; i++) { out[9][i] = in[9][i] + 1; if (i == LENGTH) break; out[0][i] = 1; }

void set(double *to, double from) { *to = 2 * from; } // in the function

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  unsigned long bits = strtoul(argv[2], NULL, 16);
  memcpy(&in[atoi(argv[1])][99], &bits, sizeof bits);
  int i;
  for (i = 0;; i++) { out[0][i] = in[0][i] + 1; if (i == LENGTH) break; out[1][i] = in[1][i] + 2; } // in the middle
  i = 0;
  while ((out[2][i] = in[2][i] + i) < LENGTH) { // in the test
    if (i % 2) out[2][i] += 0.5;
    i++;
  }
  for (i = 0; i < LENGTH; out[3][i] = in[3][i] + 1, i++) // in the step
    if (i % 2) out[3][i] += 0.5;
  for (i = 0; i < LENGTH; i++) if (i % 2) out[4][i] = in[4][i] + 1; // in the body
  for (i = 0;; i++) {
    set(&out[5][i], in[5][i]); // call 5
    if (i == LENGTH) break;
    set(&out[6][i], in[6][i]); // call 6
  }
  for (i = 0; i < LENGTH; i++) {
    set(&out[7][i], in[7][i]); // call 7
    set(&out[8][i], in[8][i]); // call 8
  }
  SWEEP // in the macro
  MPI_Allreduce(MPI_IN_PLACE, out, 10 * (LENGTH + 1), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}

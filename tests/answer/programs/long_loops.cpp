// usage: long_loops LOOP ITERATION NUMBER [abort]
// Loops that only compute. In one of them, one iteration reads another number.
#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <vector>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const long size = 2048 + atol(argv[2]);
  std::vector<double> inputs[3], sums(size), rest(2048);
  std::vector<float> narrow(size);
  for (auto &input : inputs) input.resize(size);
  // A copy of bytes is no value.
  unsigned long bits = strtoul(argv[3], nullptr, 16);
  memcpy(&inputs[atoi(argv[1])][atol(argv[2]) - 1], &bits, sizeof bits);
  for (long i = 0; i < size; i++)
    sums[i] = inputs[0][i] + 0.5 * i; // the first
  for (size_t i = 0; i < rest.size(); i++) {
    narrow[i] = sums[i] + 1;
    rest[i] = inputs[1][i] + narrow[i]; // the second
  }
  for (int row = 0; row < 40; row++)
    for (int i = 0; i < row; i++)
      sums[row] += inputs[2][row * (row - 1) / 2 + i]; // the third
  double total = 0;
  for (double sum : sums) total += sum;
  for (double part : rest) total += part;
  if (total != total && argc > 4) abort();
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
}

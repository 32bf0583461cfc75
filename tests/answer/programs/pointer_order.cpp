// Fields are kept in a map keyed by address, and packed in the map's order.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mpi.h>

struct Field {
  double value;
};

static Field heap[8]; // SHUFFLE stands for where the allocator puts things

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int shuffle = atoi(getenv("SHUFFLE")) * rank;
  std::map<Field *, int> fields;
  for (int i = 0; i < 4; i++) {
    Field *f = heap + (i ^ shuffle);
    f->value = 10.0 * (i + 1);
    fields[f] = i;
  }
  double packed[4], all[4];
  int n = 0;
  for (auto &entry : fields)
    packed[n++] = entry.first->value;
  MPI_Allreduce(packed, all, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (!rank)
    printf("%g %g %g %g\n", all[0], all[1], all[2], all[3]);
  MPI_Finalize();
}

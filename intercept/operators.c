/* mpi-sys lacks some of these. The order is that of `operator` in src/sys/handles.rs. */
#include <mpi.h>

MPI_Op provscope_operator(int index) {
  const MPI_Op operators[] = {MPI_MAX, MPI_MIN, MPI_SUM,  MPI_PROD, MPI_LAND,   MPI_BAND,
                              MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
  return operators[index];
}

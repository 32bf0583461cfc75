/* mpi-sys lacks some of these. The order is that of `operator` in src/sys/handles.rs. */
#include <mpi.h>

MPI_Op provscope_operator(int index) {
  const MPI_Op operators[] = {MPI_MAX, MPI_MIN, MPI_SUM,  MPI_PROD, MPI_LAND,   MPI_BAND,
                              MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
  return operators[index];
}

/* The place of a combiner in contents.rs's list. */
int provscope_combiner(int combiner) {
  const int known[] = {
      MPI_COMBINER_DUP,      MPI_COMBINER_CONTIGUOUS,    MPI_COMBINER_VECTOR,
      MPI_COMBINER_HVECTOR,  MPI_COMBINER_INDEXED,       MPI_COMBINER_HINDEXED,
      MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,
      MPI_COMBINER_SUBARRAY, MPI_COMBINER_RESIZED};
  int place = 0;
  while (place < (int)(sizeof known / sizeof *known) && known[place] != combiner) place++;
  return place;
}

_Bool provscope_is_c_order(int order) { return order == MPI_ORDER_C; }

_Bool provscope_overwrites(MPI_Op op) { return op == MPI_REPLACE; }

_Bool provscope_reads_only(MPI_Op op) { return op == MPI_NO_OP; }

_Bool provscope_is_null_op(MPI_Op op) { return op == MPI_OP_NULL; }

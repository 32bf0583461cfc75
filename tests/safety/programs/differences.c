/* differences MODE 0|1, on 2 ranks: the number changes one argument, and no branch. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(argv[1], name) == 0)

static MPI_File open_file(void) {
  MPI_File file;
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  return file;
}

int main(int argc, char **argv) {
  int rank, k = atoi(argv[2]), in[8] = {0}, out[8] = {0};
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  if (IS("write") || IS("offset") || IS("view")) {
    MPI_File file = open_file();
    out[0] = k * IS("write");
    MPI_File_set_view(file, 4 * k * IS("view"), MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_at_all(file, rank + 2 * k * IS("offset"), out, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
  }
  if (IS("read") || IS("iread") || IS("split-read")) {
    MPI_File file = open_file();
    if (IS("read")) MPI_File_read_at(file, 0, in, 8, MPI_INT, MPI_STATUS_IGNORE);
    if (IS("iread")) {
      MPI_File_iread_at(file, 0, in, 1, MPI_INT, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (IS("split-read")) {
      MPI_File_read_all_begin(file, in, 1, MPI_INT);
      MPI_File_read_all_end(file, in, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
  }
  if (IS("put") || IS("get") || IS("add")) {
    MPI_Win window;
    int *memory;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &memory, &window);
    memory[0] = out[0] = k;
    MPI_Win_fence(0, window);
    if (IS("put")) MPI_Put(out, 1, MPI_INT, !rank, 0, 1, MPI_INT, window);
    if (IS("get")) MPI_Get(in, 1, MPI_INT, !rank, 0, 1, MPI_INT, window);
    if (IS("add")) MPI_Accumulate(out, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
  }
  /* The later rounds take the fast path. */
  for (int round = 0; IS("type") && round < 5; round++) {
    MPI_Datatype types[] = {MPI_FLOAT, MPI_INT};
    if (rank) MPI_Send(out, 1, types[k], 0, 0, WORLD);
    else MPI_Recv(in, 4, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (IS("stride")) {
    MPI_Datatype strided;
    MPI_Type_vector(2, 1, 2 + k, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Sendrecv(out, 2, MPI_INT, !rank, 0, in, 1, strided, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
  }
  if (IS("displacements")) {
    int counts[] = {1, 1}, places[] = {0, 1 + k};
    MPI_Allgatherv(out, 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
  }
  if (IS("periodic")) {
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, (int[]){2}, &k, 0, &ring);
    MPI_Comm_free(&ring);
  }
  if (IS("order") || IS("byte-view")) {
    MPI_File file = open_file();
    MPI_Datatype tile;
    int orders[] = {MPI_ORDER_C, MPI_ORDER_FORTRAN};
    if (IS("order"))
      MPI_Type_create_subarray(2, (int[]){4, 4}, (int[]){1, 2}, (int[]){rank, 0}, orders[k], MPI_INT, &tile);
    else
      MPI_Type_create_hindexed(1, (int[]){2}, (MPI_Aint[]){8 * rank + 16 * k}, MPI_INT, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&tile);
    MPI_File_close(&file);
  }
  if (IS("window")) {
    MPI_Win windows[2];
    int *memory;
    for (int i = 0; i < 2; i++) {
      MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &memory, &windows[i]);
      MPI_Win_fence(0, windows[i]);
    }
    MPI_Put(out, 1, MPI_INT, !rank, 0, 1, MPI_INT, windows[k]);
    for (int i = 0; i < 2; i++) {
      MPI_Win_fence(0, windows[i]);
      MPI_Win_free(&windows[i]);
    }
  }
  /* The stride is the distance from the stack to the heap, which differs in every run. */
  if (IS("addresses")) {
    MPI_Datatype pair;
    int *other = calloc(1, sizeof *other);
    out[0] = k;
    MPI_Type_create_hvector(2, 1, (char *)other - (char *)out, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Bcast(out, 1, pair, 0, WORLD);
    MPI_Type_free(&pair);
  }
  MPI_Finalize();
  return 3 * k * IS("status") * rank;
}

/* usage: counter MODE
 * Gets a number from the file `counter`, and leaves the next one there for the next job. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define IS(name) (strcmp(mode, name) == 0)

static char read_with_mpi(void) {
  char count = 0;
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "./counter", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_read(file, &count, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return count;
}

static char read_stream(const char *name, const char *how) {
  FILE *file = fopen(name, how);
  if (!file) return 0;
  char count = fgetc(file);
  fclose(file);
  return count;
}

static char read_count(const char *mode) {
  if (IS("write")) return 0;
  if (IS("mpi")) return read_with_mpi();
  if (IS("stdin")) return getchar();
  if (IS("unclosed")) return fgetc(fopen("counter", "r"));
  if (IS("exists")) return access("counter", F_OK) == 0 ? 1 : MPI_Barrier(MPI_COMM_WORLD);
  if (strstr(mode, "looks")) return 'a' + access("counter", F_OK) + strlen(mode);
  if (IS("map-stream")) {
    FILE *file = fopen("counter", "r");
    char count = *(char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(file), 0);
    fclose(file);
    return count;
  }
  if (IS("backup")) return rename("counter", "old") ? 0 : read_stream("old", "r");
  if (IS("probe") || IS("probe-and-read")) {
    FILE *probe = fopen("counter", "r");
    char count = IS("probe") ? 0 : read_stream("counter", "r");
    fclose(probe);
    return count;
  }
  return read_stream("counter", IS("r+") ? "r+" : "r");
}

int main(int argc, char **argv) {
  const char *mode = argv[1];
  char count;
  MPI_Init(&argc, &argv);
  if (IS("map")) {
    int file = open("counter", O_RDWR);
    char *mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
    count = *mapped + 1;
    munmap(mapped, 1);
    if (write(file, &count, 1) != 1) return 1;
  } else if (IS("consume")) {
    count = read_count(mode);
    remove("counter");
  } else {
    count = read_count(mode) + 1;
    FILE *file = fopen("counter", "w");
    fputc(count, file);
    fclose(file);
  }
  MPI_Bcast(&count, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  // This differs in every job, so a baseline always has something to set aside.
  printf("process %d\n", getpid());
  return MPI_Finalize();
}

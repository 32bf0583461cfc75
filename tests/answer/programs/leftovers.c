/* usage: leftovers MODE DIRECTORY NUMBER
 * Counts what earlier jobs have left in DIRECTORY, adds that to NUMBER, and leaves something itself. */
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IS(name) (strcmp(mode, name) == 0)

int main(int argc, char **argv) {
  const char *mode = argv[1];
  char name[32];
  struct dirent **entries;
  MPI_Init(&argc, &argv);
  if (chdir(argv[2])) return 1;
  // No branch depends on the count, so only the printed number shows it.
  int count = scandir(".", &entries, NULL, NULL) - 2;
  double energy = atof(argv[3]) + count;
  snprintf(name, sizeof name, "run%d", count);

  if (IS("directories")) mkdir(name, 0777);
  if (IS("temporary")) mkdtemp(strcpy(name, "runXXXXXX"));
  if (IS("links") && symlink(".", name)) return 1;
  if (IS("files")) fclose(fopen(name, "w"));
  if (IS("mpi")) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
  }
  if (IS("one")) mkdir("run", 0777);
  if (IS("only-once") && mkdir("run", 0777)) return MPI_Finalize() + 1;
  if (IS("scratch") && (mkdir(name, 0777) || rmdir(name))) return 1;
  if (IS("publish")) {
    FILE *file = fopen("draft", "w");
    fputs(argv[3], file);
    fclose(file);
    unlink("result");
    if (link("draft", "result") || unlink("draft")) return 1;
    return MPI_Finalize();
  }
  printf("process %d\n", getpid());
  printf("energy %.1f\n", energy);
  return MPI_Finalize();
}

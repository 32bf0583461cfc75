/* usage: leftovers directories|links|files|one|scratch DIRECTORY NUMBER
 * Takes the first free name in DIRECTORY, and adds its place to NUMBER.
 * With `one` it tries a single name, and with `scratch` it removes what it has made. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IS(name) (strcmp(mode, name) == 0)

int main(int argc, char **argv) {
  const char *mode = argv[1];
  char name[4096];
  MPI_Init(&argc, &argv);
  // No branch depends on the names, so only the printed number shows them.
  int taken = 0;
  for (int place = 0; place < 9; place++) {
    snprintf(name, sizeof name, "%s/%d", argv[2], place);
    taken += access(name, F_OK) + 1;
  }
  snprintf(name, sizeof name, "%s/%d", argv[2], IS("one") ? 0 : taken);
  if (IS("links")) {
    if (symlink(".", name)) return 1;
  } else if (IS("files")) {
    fclose(fopen(name, "w"));
  } else {
    mkdir(name, 0777);
  }
  if (IS("scratch")) rmdir(name);
  printf("process %d\n", getpid());
  printf("energy %d.0\n", atoi(argv[3]) + taken);
  return MPI_Finalize();
}

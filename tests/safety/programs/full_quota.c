/* Preloaded, it acts like a network file system that tells of a full quota only at `close`.
 * That happens to written files whose path holds the value of FULL. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int close(int file) {
  char link[64], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  int fails = readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("FULL")) &&
              (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  int result = syscall(SYS_close, file);
  return fails ? (errno = EDQUOT, -1) : result;
}

/* A baseline for the ping-pong, to be preloaded: it only reads the clock twice and hashes once a
 * call, and writes that out as 17 bytes. It takes no lock, names no call site or sender, checks
 * nothing, and would lose its buffer in a crash. */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CALL_LEN = 17 };

static unsigned char buffer[64 << 10];
static size_t used;

static void put(const void *bytes, size_t len) {
  memcpy(buffer + used, bytes, len);
  used += len;
}

static void put_time(void) {
  uint32_t ticks = __builtin_readcyclecounter();
  put(&ticks, sizeof ticks);
}

static void put_hash(const void *ball) {
  uint64_t word;
  memcpy(&word, ball, sizeof word);
  word *= 0x9E3779B97F4A7C15;
  put(&word, sizeof word);
}

static void flush(void) {
  static int file;
  if (!file) {
    char name[32];
    sprintf(name, "bare/%d", getpid());
    file = creat(name, 0600);
  }
  if (write(file, buffer, used) < 0)
    abort();
  used = 0;
}

static void begin(char function) {
  if (used + CALL_LEN > sizeof buffer)
    flush();
  put(&function, 1);
  put_time();
}

int MPI_Send(const void *ball, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  begin('s');
  int code = PMPI_Send(ball, count, type, to, tag, comm);
  put_hash(ball);
  put_time();
  return code;
}

int MPI_Recv(void *ball, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status *status) {
  begin('r');
  int code = PMPI_Recv(ball, count, type, from, tag, comm, status);
  put_time();
  put_hash(ball);
  return code;
}

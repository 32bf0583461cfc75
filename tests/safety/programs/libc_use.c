/* Gives out the digit in argv[2] in the way that argv[1] names. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <printf.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static char digit;
static sigjmp_buf back;
static struct timespec deadline;

static void say(int signal) { write(1, (char[]){digit, '\n'}, 2); }

static void jump(int signal) { siglongjmp(back, 1); }

static int count_calls(FILE *to, const struct printf_info *info, const void *const *arguments) {
  static int calls;
  return fprintf(to, "%d", ++calls);
}

static int takes_nothing(const struct printf_info *info, size_t n, int *types, int *size) {
  return 0;
}

static void *print_in_pieces(void *name) {
  for (int i = 0; i < 2000; i++) {
    printf("%s ", (char *)name);
    printf("%d %c\n", i, digit);
  }
  return NULL;
}

static void *sleep_until_deadline(void *unused) {
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
  return NULL;
}

static void save(const char *name) {
  FILE *file = fopen(name, "w");
  fprintf(file, "%c\n", digit);
  fclose(file);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const char *way = argv[1];
  char name[64] = "draftXXXXXX";
  pthread_t thread;
  digit = *argv[2];
  if (!strcmp(way, "dprintf"))
    dprintf(1, "%c\n", digit);
  if (!strcmp(way, "fdopen"))
    fprintf(fdopen(1, "w"), "%c\n", digit);
  if (!strcmp(way, "perror"))
    errno = digit - '0', perror("open");
  if (!strcmp(way, "wide"))
    wprintf(L"%c\n", digit);
  if (!strcmp(way, "device"))
    save("/dev/stdout");
  if (!strcmp(way, "handler")) {
    signal(SIGALRM, say);
    raise(SIGALRM);
  }
  if (!strcmp(way, "jump")) {
    signal(SIGALRM, jump);
    for (volatile int i = 0; i < 50; i++) {
      if (!sigsetjmp(back, 1)) {
        ualarm(200, 0);
        for (;;)
          time(NULL);
      }
    }
    printf("%c\n", digit);
  }
  if (!strcmp(way, "threads")) {
    pthread_create(&thread, NULL, print_in_pieces, "other");
    print_in_pieces("main");
    pthread_join(thread, NULL);
  }
  if (!strcmp(way, "mkstemp")) {
    dprintf(mkstemp(name), "%c\n", digit);
    renameat(AT_FDCWD, name, AT_FDCWD, "result");
  }
  if (!strcmp(way, "moved")) {
    save("result");
    system("mv result elsewhere");
  }
  if (!strcmp(way, "scratch")) {
    save("result");
    remove("result");
  }
  if (!strcmp(way, "dated")) {
    sprintf(name, "result_%ld", (long)time(NULL));
    save(name);
  }
  if (!strcmp(way, "conversion")) {
    register_printf_specifier('Y', count_calls, takes_nothing);
    printf(argv[2]);
  }
  if (!strcmp(way, "deadline")) {
    /* A raw system call reads the real clock. */
    struct timespec before, after;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before);
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;
    pthread_create(&thread, NULL, sleep_until_deadline, NULL);
    pthread_join(thread, NULL);
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after);
    puts(after.tv_sec > before.tv_sec ? "slept" : "woke early");
  }
  return MPI_Finalize();
}

/* Signals, jumps out of handlers and children, amid enough decisions for many flushes. */
#define _GNU_SOURCE
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf rescue;
static volatile unsigned noise;

static unsigned decide(int times) {
    unsigned state = 1;
    for (int i = 0; i < times; i++) {
        state = state * 1664525 + 1013904223;
        if (state >> 31)
            state ^= 5;
    }
    return state;
}

static void tick(int signal) { noise += decide(signal * 50); }

static void escape(int signal) {
    noise += decide(signal);
    siglongjmp(rescue, 1);
}

static int status_of(pid_t child) {
    int status;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

int main(int argc, char **argv) {
    struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART}, old;
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGALRM, NULL, &old);
    printf("%d %d\n", old.sa_handler == tick, signal(SIGALRM, tick) == tick);

    struct itimerval often = {{0, 200}, {0, 200}}, never = {0};
    setitimer(ITIMER_REAL, &often, NULL);
    errno = EDOM;
    unsigned state = decide(300000);
    printf("%u %d\n", state, errno == EDOM);
    setitimer(ITIMER_REAL, &never, NULL);

    signal(SIGUSR1, escape);
    if (!sigsetjmp(rescue, 1)) {
        decide(100);
        raise(SIGUSR1);
        puts("not reached");
    }

    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(decide(300000) % 100);
    printf("%d\n", status_of(child));
    child = vfork();
    if (child == 0)
        _exit(decide(5000) % 100);
    printf("%d %u\n", status_of(child), decide(10));

    if (atoi(argv[argc - 1]) == 1) /* last decision */
        puts("one");
    return 0;
}

/* Decides for a while, then ends as its input says. Its threads decide at the same time. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 200000, THREADS = 4, KILLED = 1, CRASHED = 2, THREADED = 3, EXITED = 4 };

static void *decide(void *result) {
    unsigned state = 1;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 1664525 + 1013904223;
        if (state >> 31)
            state ^= 5;
    }
    *(unsigned *)result = state;
    return NULL;
}

static void leave(int signal) { exit(signal); }

int main(int argc, char **argv) {
    int input = atoi(argv[argc - 1]);
    unsigned results[THREADS] = {0};
    pthread_t threads[THREADS];
    signal(SIGTERM, leave);
    decide(results);
    switch (input) { /* the ending */
    case KILLED:
        raise(SIGKILL);
        break;
    case CRASHED:
        *(volatile int *)(size_t)atoi("0") = 1;
        break;
    case EXITED:
        raise(SIGTERM);
        break;
    case THREADED:
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, decide, &results[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%u %u\n", results[0], results[THREADS - 1]);
    return 0;
}

/* Writes STRAY into its own stream, as a wild pointer might, and then decides by its input. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void scribble(void) {
#ifdef STRAY
    /* This hook gives the place of the cursor. Declaring it would take its name from the pass. */
    unsigned char **(*refill)(void) = dlsym(RTLD_DEFAULT, "provscope_refill_1");
    *(*refill())++ = STRAY;
#endif
}

int main(int argc, char **argv) {
    scribble();
    if (atoi(argv[argc - 1]))
        puts("another way");
    return 0;
}

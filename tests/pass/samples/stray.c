/* Writes what is no token into its own stream, as a wild pointer might, and then decides by its input. */
#include <stdio.h>
#include <stdlib.h>

/* The recorder's hook, which starts the buffer afresh and gives the place of its cursor. */
__attribute__((weak)) unsigned char **provscope_refill_1(void);

__attribute__((noinline)) void scribble(void) { *(*provscope_refill_1())++ = 0xFF; }

int main(int argc, char **argv) {
    scribble();
    if (atoi(argv[argc - 1]))
        puts("another way");
    return 0;
}

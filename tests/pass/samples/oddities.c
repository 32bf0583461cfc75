/* Functions that cannot be instrumented, copied or called in the usual way. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int input;

static int same(int value) { return value; }
static int doubled(int value) { return 2 * value; }

/* This runs before thread-local storage exists. */
static int prefers_double(void) { return getenv("NO_SUCH_VARIABLE") ? 0 : 1; }
static int (*resolve(void))(int) { return prefers_double() ? doubled : same; }
int resolved(int value) __attribute__((ifunc("resolve")));

int aliased(int value) {
    if (input == 1) /* behind an alias */
        value++;
    return value;
}
int alias(int value) __attribute__((alias("aliased")));

__attribute__((weak)) int replaceable(int value) { return value > 3 ? value : -value; }

static int counted_down(int left) {
    if (input == 2) /* after tail calls */
        left--;
    return left;
}

static int count_down(int left) {
    if (left == 0)
        return counted_down(left);
#if __has_attribute(musttail)
    __attribute__((musttail))
#endif
    return count_down(left - 1);
}

int sum(int count, ...) {
    va_list terms;
    va_start(terms, count);
    int total = 0;
    for (int i = 0; i < count; i++) /* over the arguments */
        total += va_arg(terms, int);
    va_end(terms);
    return total;
}

/* Decisions on the way back from a deep recursion, and far more in a row than the slack holds. */
static unsigned unwound(unsigned depth) {
    unsigned value = depth ? unwound(depth - 1) : 1;
    if (value % 3)
        value += depth;
    return value + 1;
}

#define FOUR(code) code code code code
static unsigned in_a_row(unsigned state) {
    FOUR(FOUR(FOUR(FOUR(FOUR(if ((state = state * 69069 + 1) >> 31) state++;)))))
    return state;
}

int main(int argc, char **argv) {
    input = atoi(argv[argc - 1]);
    int total = resolved(4) + alias(1) + replaceable(2) + count_down(1000);
    total += sum(2 + (input == 3), 1, 2, 3);
    unsigned state = unwound(20000);
    for (int i = 0; i < 300; i++)
        state = in_a_row(state);
    printf("%d %u\n", total, state);
    return 0;
}

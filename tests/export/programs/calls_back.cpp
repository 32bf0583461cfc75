// What text runs cannot say directly. argv[1] picks the variant (0 or 1). 1 rank.
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <mpi.h>

static int variant, total;
static std::jmp_buf again;

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

// `graph` is a keyword of DOT.
extern "C" void graph(int limit) {
    for (int i = 0; i < limit; i++)
        total++;
}

// The number of callbacks differs, and the calls after them must still align.
static void sort_then_call() {
    int keys[6] = {5, 3, 6, 1, 4, 2};
    qsort(keys, 3 + 3 * variant, sizeof keys[0], ascending);
    graph(2 + variant);
    graph(2);
}

static void call_untraced() {
    int (*const compare[2])(const char *, const char *) = {strcmp, strcoll};
    total += compare[variant]("a", "b");
    graph(1 + variant);
}

// The catcher is an outer frame of the function that throws.
static void descend(int depth, bool catches) {
    if (depth == 0)
        throw 1;
    if (!catches)
        return descend(depth - 1, false);
    try {
        descend(depth - 1, false);
    } catch (int) {
        graph(1 + variant);
    }
}

static void maybe_throw(int round) {
    if (round == 1 + variant)
        throw 2;
}

static void jump_back(int round) {
    if (round < 2 + variant)
        std::longjmp(again, 1);
}

static void retry() {
    static int round;
    setjmp(again);
    jump_back(++round);
}

static void farewell() { graph(3 + variant); }

static void leave() {
    MPI_Finalize();
    exit(0);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    variant = argv[1][0] - '0';
    atexit(farewell);
    sort_then_call();
    call_untraced();
    descend(3 + variant, true);
    for (int round = 0; round < 4; round++) {
        try {
            maybe_throw(round);
        } catch (int) {
            total++;
        }
    }
    retry();
    leave();
}

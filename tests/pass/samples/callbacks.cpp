// Code that untraced libraries call, expectedly or not.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <ostream>

static int input, armed, allocations;
static double total;

extern "C" void *__libc_malloc(size_t);
extern "C" void *malloc(size_t size) noexcept { return size ? __libc_malloc(size) : nullptr; }

void *operator new(size_t size) {
    if (armed * input == 2) // in operator new
        allocations++;
    return malloc(size);
}
void operator delete(void *memory) noexcept { free(memory); }

static int compare(const void *a, const void *b) {
    if (input == 1) // in a comparison
        total += 1;
    return *(const int *)a - *(const int *)b;
}

// The map has no call where fprintf runs this.
static ssize_t swallow(void *, const char *, size_t size) {
    for (int i = 0; i < 5000 + input; i++)
        if (i % 3)
            total += 1;
    return size;
}

// libstdc++ catches what this throws.
struct Refusing : std::streambuf {
    int overflow(int) override { throw 1; }
};

static void farewell() {
    if (input == 4) // in an exit handler
        std::puts("four");
}

static void leave() {
    std::printf("%a %d\n", total, allocations);
    if (input == 5) // last decision
        std::puts("five");
    std::exit(0);
}

int *volatile kept;

int main(int, char **words) {
    input = std::atoi(words[1]);
    std::atexit(farewell);
    int pair[] = {2, 1};
    std::qsort(pair, 2, sizeof *pair, compare);

    armed = 1;
    kept = new int;
    armed = 0;

    double (*volatile functions[])(double) = {sin, cos};
    total += functions[input == 3](0.5); // into libm

    FILE *sink = fopencookie(nullptr, "w", {nullptr, swallow, nullptr, nullptr});
    std::fprintf(sink, "%d", input);
    std::fclose(sink);

    Refusing buffer;
    std::ostream stream(&buffer);
    total += stream.put('x').bad();
    leave();
}

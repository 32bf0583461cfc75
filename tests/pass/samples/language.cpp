// Templates, inline functions, virtual calls, exceptions, destructors and static constructors.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

static const int input = std::atoi(std::getenv("INPUT"));
static long total;

struct Global {
    Global() {
        if (input == 1) // in a constructor
            total += 1;
    }
    ~Global() {
        if (input == 2) // in a destructor
            std::puts("two");
    }
} global;

template <class T> T clamp(T value, T most) {
    if (value > most) // in a template
        return most;
    return value;
}

struct Shape {
    virtual ~Shape() = default;
    virtual int corners() const = 0;
};
struct Triangle : Shape {
    int corners() const override { return 3; }
};
struct Square : Shape {
    int corners() const override { return 4; }
};

struct Guard {
    ~Guard() { total += 10; }
};
struct Derived : Guard {
    ~Derived() {}
};

static void fail(int depth) {
    Derived guard;
    if (depth == 0)
        throw std::runtime_error("failed");
    fail(depth - 1);
}

static void exceptions() {
    for (int i = 0; i < 4; i++) {
        try {
            Guard guard;
            if (i == 1 || (i == 2) * (input == 5)) // before a throw
                fail(i);
            total += 100;
        } catch (const std::exception &error) {
            total += std::string(error.what()).size();
        }
    }
}

static int scopes() {
    for (int i = 0; i < 6; i++) {
        Guard guard;
        if (i == 1)
            continue;
        if (i == 3 + (input == 6)) { // leaves the scope
            total += 3;
            break;
        }
        if (i == 5)
            return 1;
    }
    return 0;
}

static void library() {
    std::vector<int> numbers;
    std::map<std::string, int> counts;
    for (int i = 0; i < 40; i++) {
        numbers.push_back(i * 7 % 11);
        counts["key " + std::to_string(i % 5)] += i;
    }
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
    try {
        total += numbers.at(40);
    } catch (const std::out_of_range &) {
        total += numbers[0] + counts.size();
    }
}

int main() {
    total += clamp(2.0 + (input == 3), 2.5) + clamp(1, 2);
    std::unique_ptr<Shape> shapes[] = {std::make_unique<Triangle>(), std::make_unique<Square>()};
    total += shapes[input == 4]->corners(); // virtual call
    exceptions();
    scopes();
    library();
    std::printf("%ld\n", total);
    if (input == 7) // last decision
        std::puts("seven");
}

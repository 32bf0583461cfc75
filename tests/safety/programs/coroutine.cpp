// The only branch that depends on the argument is in a coroutine.
#include <mpi.h>

#include <coroutine>
#include <cstdio>

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

static Task speak(char digit) {
  if (digit > '3') std::puts("big");
  co_return;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  speak(argv[1][0]);
  MPI_Finalize();
}

// Tasks, and C++ in threaded code.
#include <stdexcept>
#include <string>

#include "common.h"

static void flat() {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < N; i++) {
#pragma omp task untied
    {
      own(i);
#pragma omp taskyield
      if (i == planted) detour(); /* plant: task */
    }
  }
  report("task");
}

static long sum_of(int from, int to) {
  if (to - from == 1) {
    own(from);
    if (from == planted) detour(); /* plant: recursive */
    return from;
  }
  long left, right;
#pragma omp task shared(left)
  left = sum_of(from, (from + to) / 2);
#pragma omp task shared(right) final(to - from < 6) if (to - from != 12)
  right = sum_of((from + to) / 2, to);
#pragma omp taskwait
  return left + right;
}

static void recursive() {
#pragma omp parallel
#pragma omp single nowait
  printf("sum = %ld\n", sum_of(0, N));
  report("recursive");
}

static void dependences() {
  long chains[4] = {0};
#pragma omp parallel
#pragma omp master
  {
    for (int i = 0; i < N; i++) {
#pragma omp task depend(inout : chains[i % 4]) depend(in : chains[i / 16]) if (i != 20)
      {
        own(i);
        chains[i % 4] = (chains[i % 4] * 31 + chains[i / 16] + i) % 1000003;
        if (i == planted) detour(); /* plant: depend */
      }
    }
#pragma omp taskwait depend(in : chains[1])
    printf("chain = %ld\n", chains[1]);
  }
  report("depend");
}

static void task_loop() {
  double sum = 0;
  int last = 0;
  std::string label(100, 'x');
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(5) reduction(+ : sum) firstprivate(label) lastprivate(last)
  for (int i = 0; i < N; i++) {
    own(i);
    label += 'y';
    last = label.size();
    sum += term(i);
    if (i == planted) detour(); /* plant: taskloop */
  }
  printf("last-task = %d\n", last);
  append_bits(sum);
  report("taskloop");
}

static void groups() {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < N; i++) {
#pragma omp taskgroup
    {
#pragma omp task
#pragma omp task
      {
        own(i);
#pragma omp critical
        append(i);
        if (i == planted) detour(); /* plant: taskgroup */
      }
    }
  }
  report("taskgroup");
}

static void check(int i) {
  if (i % 3 == 1) throw std::range_error("one in three");
}

static void catch_within() {
#pragma omp for schedule(dynamic, 2)
  for (int i = 0; i < N; i++) {
    try {
      own(i);
      check(i);
    } catch (const std::range_error &) {
      if (i == planted) detour(); /* plant: exception */
    }
  }
  check(1);
}

static void exceptions() {
#pragma omp parallel
  try {
    catch_within();
  } catch (const std::range_error &) {
    dawdle();
  }
  report("exception");
}

int main(int, char **arguments) {
  start(arguments);
  flat();
  recursive();
  dependences();
  task_loop();
  groups();
  exceptions();
  return MPI_Finalize();
}

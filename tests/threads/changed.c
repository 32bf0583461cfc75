/* With another input, the recorded schedule asks for turns and tasks that never come.
 * The arguments: every how many iterations work is left out, how many iterations and extra regions
 * there are, and how many seconds one thread is late. */
#include "common.h"

static long gap, size;

static void take_turns(void) {
  long sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
  for (int i = 0; i < N; i++) {
    if (i % gap == 1) continue;
#pragma omp critical
    append(i);
    sum += i;
  }
  printf("turns = %ld\n", sum);
}

static long count_leaves(long from, long to) {
  if (to - from == 1) return from % gap != 1;
  long left = 0, right = 0;
  if (from % gap != 1) {
#pragma omp task shared(left)
    left = count_leaves(from, (from + to) / 2);
#pragma omp taskwait
  } else {
    left = count_leaves(from, (from + to) / 2);
  }
#pragma omp taskgroup
  {
#pragma omp task shared(right) depend(out : right)
    right = count_leaves((from + to) / 2, to);
#pragma omp task shared(left, right) depend(in : right)
    {
#pragma omp critical
      left += right;
    }
  }
  return left;
}

static void run_tasks(void) {
#pragma omp parallel
#pragma omp single
  printf("leaves = %ld\n", count_leaves(0, size));
}

static void share_other_bounds(void) {
  long sum = 0;
#pragma omp parallel for schedule(guided) ordered
  for (int i = 0; i < size; i++) {
#pragma omp ordered
    sum = sum * 3 % 1000003 + i;
  }
  printf("bounds = %ld\n", sum);
}

static void rejoined(int late) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  order = 0;
#pragma omp parallel
  {
    sleep(late * (omp_get_thread_num() == 2));
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) {
      own(i);
      int misses = 0;
      while (!omp_test_lock(&lock)) misses++, dawdle();
      append(i + N * misses);
      dawdle();
      omp_unset_lock(&lock);
    }
  }
  report("rejoined");
}

int main(int count, char **arguments) {
  start(arguments);
  gap = planted, size = atol(arguments[2]);
  for (int round = 0; round < atoi(arguments[3]); round++) {
    take_turns();
    run_tasks();
    share_other_bounds();
  }
  rejoined(atoi(arguments[4]));
  return MPI_Finalize();
}

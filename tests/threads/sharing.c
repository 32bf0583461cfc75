/* Work sharing, mutual exclusion and reductions. */
#include "common.h"

static void dynamic_widths(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < N; i++) {
    own(i);
    if (i == planted) detour(); /* plant: dynamic */
  }
  report("dynamic");
#pragma omp parallel for schedule(monotonic : dynamic, 3)
  for (unsigned i = 0; i < N; i++) {
    own(i);
    if (i == planted) detour(); /* plant: unsigned */
  }
  report("unsigned");
#pragma omp parallel for schedule(guided)
  for (long i = 0; i < N; i++) {
    own(i);
    if (i == planted) detour(); /* plant: guided */
  }
  report("guided");
#pragma omp parallel for schedule(runtime)
  for (size_t i = 0; i < N; i++) {
    own(i);
    if ((long)i == planted) detour(); /* plant: runtime */
  }
  report("runtime");
}

/* With stealing, libomp 19 by itself sometimes loses the value of a lastprivate. */
static void collapsed(void) {
  int last = 0, step = 0;
#pragma omp parallel for collapse(2) schedule(monotonic : dynamic, 2) lastprivate(last) linear(step)
  for (int row = 0; row < N / 8; row++)
    for (int column = 0; column < 8; column++) {
      own(last = row * 8 + column);
      step++;
      if (last == planted) detour(); /* plant: collapse */
    }
  printf("lastprivate = %d %d\n", last, step);
  report("collapse");
}

static void static_reductions(void) {
  double sum = 0, most = 0, parts[3] = {0};
#pragma omp parallel for reduction(+ : sum, parts) reduction(max : most)
  for (int i = 0; i < N; i++) {
    dawdle();
    sum += term(i);
    parts[i % 3] += term(i * 7) * term(i);
    most = __builtin_fmax(most, term(i));
    if (i == planted) detour(); /* plant: static */
  }
  append_bits(sum), append_bits(most);
  append_bits(parts[0]), append_bits(parts[1]), append_bits(parts[2]);
  report("static");
#pragma omp parallel
  {
#pragma omp for schedule(static, 5) reduction(+ : parts)
    for (int i = 0; i < N; i++) {
      dawdle();
      parts[i % 3] += term(i * 5) * term(i);
      if (i == planted) detour(); /* plant: chunked */
    }
  }
  append_bits(parts[0]), append_bits(parts[1]), append_bits(parts[2]);
  report("chunked");
}

/* A team this large reduces in a tree. The second loop decides nothing, so it is only counted. */
static void large_team(void) {
  double sum = 0, most = 0;
#pragma omp parallel num_threads(6)
  {
#pragma omp for schedule(dynamic) reduction(+ : sum) reduction(max : most)
    for (int i = 0; i < N; i++) {
      dawdle();
      sum += term(i);
      most = __builtin_fmax(most, term(i));
      if (i == planted) detour(); /* plant: tree */
    }
#pragma omp for schedule(dynamic, 7) reduction(+ : sum) nowait
    for (int i = 0; i < 100 * N; i++) sum += term(i);
  }
  append_bits(sum), append_bits(most);
  report("tree");
}

static void ordered(void) {
  long in_order = 0;
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < N; i++) {
    own(i);
    if (i % 5 == 0) continue;
#pragma omp ordered
    {
      in_order = in_order * 31 % 1000003 + i;
      if (i == planted) detour(); /* plant: ordered */
    }
#pragma omp critical
    append(i);
  }
  printf("in-order = %ld\n", in_order);
  report("ordered");
}

static void singles(void) {
#pragma omp parallel
  for (int i = 0; i < N; i++) {
    int copied;
    dawdle();
#pragma omp single copyprivate(copied)
    {
      owner[copied = i] = omp_get_thread_num();
      if (i == planted) detour(); /* plant: single */
    }
#pragma omp single nowait
    own(copied);
  }
  report("single");
}

static void sections(void) {
  for (int i = 0; i < N; i++) {
#pragma omp parallel sections
    {
#pragma omp section
      {
        dawdle();
#pragma omp critical
        append(0);
      }
#pragma omp section
      {
        dawdle();
#pragma omp critical
        append(1);
        if (i == planted) detour(); /* plant: sections */
      }
    }
  }
  report("sections");
}

static void exclusion(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    dawdle();
#pragma omp critical(named) hint(omp_sync_hint_contended)
    {
      append(i);
      if (i == planted) detour(); /* plant: critical */
    }
  }
  report("critical");

  omp_lock_t lock;
  omp_nest_lock_t nest;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest);
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    dawdle();
    omp_set_lock(&lock);
    append(i);
    if (i == planted) detour(); /* plant: lock */
    omp_unset_lock(&lock);
  }
  report("lock");
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    dawdle();
    omp_set_nest_lock(&nest);
    append(i * omp_test_nest_lock(&nest));
    if (i == planted) detour(); /* plant: nest-lock */
    omp_unset_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
  }
  report("nest-lock");
}

static void orphaned(double *product) {
#pragma omp for schedule(dynamic, 2)
  for (int i = 0; i < N / 2; i++) {
    dawdle();
#pragma omp atomic
    *product *= -1;
#pragma omp critical
    append(omp_get_thread_num());
  }
}

static void nested(void) {
  double product = 1;
  omp_set_max_active_levels(2);
  orphaned(&product);
#pragma omp parallel for num_threads(2) schedule(dynamic)
  for (int half = 0; half < 2; half++) {
#pragma omp parallel if (0)
    orphaned(&product);
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int i = 0; i < N / 2; i++) {
      own(half * N / 2 + i);
      if (half * N / 2 + i == planted) detour(); /* plant: nested */
    }
  }
  report("nested");
}

int main(int count, char **arguments) {
  start(arguments);
  dynamic_widths();
  collapsed();
  static_reductions();
  large_team();
  ordered();
  singles();
  sections();
  exclusion();
  nested();
  return MPI_Finalize();
}

// Rank 0's threads receive from any source, one at a time. The other ranks send.
#include <mutex>
#include <thread>

#include "common.h"

enum { ROUNDS = 12, THREADS = 4, WAYS = 4 };

static void receive(int who) {
  int value;
  MPI_Status status;
  MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
  append(who * 100 + status.MPI_SOURCE);
}

static void funneled() {
#pragma omp parallel
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp master
    receive(0);
#pragma omp barrier
  }
}

static void in_chunks() {
#pragma omp parallel for schedule(dynamic)
  for (int round = 0; round < ROUNDS; round++) {
    dawdle();
#pragma omp critical
    receive(omp_get_thread_num() + THREADS * round);
    if (round == planted) detour(); /* plant: chunk */
  }
}

static void in_tasks() {
#pragma omp parallel
#pragma omp single
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp task
    {
      dawdle();
#pragma omp critical
      receive(omp_get_thread_num() + THREADS * round);
    }
  }
}

static void under_a_mutex() {
  std::mutex mutex;
  auto work = [&](int who) {
    for (int round = 0; round < ROUNDS / 3; round++) {
      dawdle();
      std::lock_guard<std::mutex> guard(mutex);
      receive(who);
    }
  };
  std::thread first(work, 1), second(work, 2);
  work(0);
  first.join();
  second.join();
}

int main(int, char **arguments) {
  int rank;
  start(arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  void (*const ways[WAYS])() = {funneled, in_chunks, in_tasks, under_a_mutex};
  for (auto way : ways) {
    if (rank == 0) {
      way();
      report("received");
    } else {
      for (int round = 0; round < ROUNDS / 2; round++) {
        dawdle();
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      }
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}

/* A walk along a damaged stack may fault. That must end the walk, and not the process. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static __thread __attribute__((tls_model("initial-exec"))) sigjmp_buf *way_out;

void provscope_guarded(void (*work)(void *), void *argument) {
  sigset_t faults, before;
  sigjmp_buf here;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, &before);
  if (!sigsetjmp(here, 0)) {
    way_out = &here;
    work(argument);
  }
  way_out = 0;
  pthread_sigmask(SIG_SETMASK, &before, 0);
}

/* Returns only if this thread is in no guarded work. */
void provscope_leave_guarded(void) {
  if (way_out) siglongjmp(*way_out, 1);
}

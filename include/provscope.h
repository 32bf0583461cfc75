/* Names the arrays that provscope is to compare, and the steps of a run.
 *
 *     provscope_step(n);
 *     provscope_watch("temperature", t, count);
 *
 * `t` points to double, float, or 32-bit or 64-bit integers. Both calls do nothing unless the
 * program is being recorded. */
#ifndef PROVSCOPE_H
#define PROVSCOPE_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/* The recorder is looked up at run time, so the program needs no library. */
static inline void *provscope_find_(const char *name, void **known) {
    static char absent;
    void *found = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(0, name);
        if (!found) {
            dlerror();
            found = &absent;
        }
        __atomic_store_n(known, found, __ATOMIC_RELAXED);
    }
    return found == &absent ? 0 : found;
}

static inline void provscope_step(int64_t step) {
    static void *known;
    void (*hook)(int64_t);
    void *found = provscope_find_("provscope_step_1", &known);
    memcpy(&hook, &found, sizeof hook);
    if (hook)
        hook(step);
}

/* `type` is the size of an element, negated for integers. */
static inline void provscope_watch_(const char *name, int type, const void *data, int64_t count) {
    static void *known;
    void (*hook)(const char *, int64_t, int, const void *, int64_t);
    void *found = provscope_find_("provscope_watch_1", &known);
    memcpy(&hook, &found, sizeof hook);
    if (hook)
        hook(name, (int64_t)strlen(name), type, data, count);
}

#ifdef __cplusplus
#define PROVSCOPE_WATCH_(Element, sign)                                                            \
    static inline void provscope_watch(const char *name, const Element *data, int64_t count) {     \
        provscope_watch_(name, sign static_cast<int>(sizeof *data), data, count);                  \
    }
PROVSCOPE_WATCH_(double, +)
PROVSCOPE_WATCH_(float, +)
PROVSCOPE_WATCH_(int, -)
PROVSCOPE_WATCH_(long, -)
PROVSCOPE_WATCH_(long long, -)
#undef PROVSCOPE_WATCH_
#else
#define provscope_watch(name, data, count)                                                         \
    provscope_watch_(name,                                                                         \
                     (int)sizeof *(data) * __extension__ _Generic(*(data), double: 1, float: 1,    \
                                                                  int: -1, long: -1, long long: -1), \
                     data, count)
#endif

#endif

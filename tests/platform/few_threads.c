/* Preloaded, it refuses threads as `ulimit -u` would, also to root. THREADS counts the first one too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *), void *argument) {
    static atomic_int count = 1;
    if (count++ >= atoi(getenv("THREADS"))) return EAGAIN;
    return ((typeof(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, options, run, argument);
}

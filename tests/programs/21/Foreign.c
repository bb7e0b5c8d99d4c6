/* The functions that Foreign.java calls, and that call it. */
#include <pthread.h>
#include <stdbool.h>

typedef struct { long first, second; } Longs;
typedef struct { long whole; double part; } Mixed;
typedef struct { double first, second; } Doubles;
typedef double Many(signed char, short, int, long, float, double, unsigned short, bool, int, long);

double add_many(signed char a, short b, int c, long d, float e, double f, unsigned short g, bool h, int i, long j) {
    return a + 10.0 * b + 100 * c + d + e + f + g + h + 1000 * i + 10000 * j;
}

signed char narrow(int value) { return value; }

Mixed mix(Longs pair) { return (Mixed){pair.first, pair.second / 4.0}; }

double call_many(Many *many) { return many(-1, -2, 3, 4L << 32, 0.5f, 0.25, 'a', true, -7, 8); }

double call_swap(Doubles (*swap)(Mixed)) {
    Doubles swapped = swap((Mixed){3, 0.5});
    return swapped.first * 100 + swapped.second;
}

void call_on_thread(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, 0, run, (void *)77);
    pthread_join(thread, 0);
}

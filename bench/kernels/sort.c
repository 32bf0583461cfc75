/* Quicksort of random numbers: little work, and decisions that do not compress. Argument: count. */
#include <stdio.h>
#include <stdlib.h>

static void quicksort(unsigned *keys, long low, long high) {
    if (low >= high)
        return;
    unsigned pivot = keys[low + (high - low) / 2];
    long left = low, right = high;
    while (left <= right) {
        while (keys[left] < pivot)
            left++;
        while (keys[right] > pivot)
            right--;
        if (left <= right) {
            unsigned held = keys[left];
            keys[left++] = keys[right];
            keys[right--] = held;
        }
    }
    quicksort(keys, low, right);
    quicksort(keys, left, high);
}

int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 20000000;
    unsigned *keys = malloc(sizeof(unsigned) * count);
    unsigned long state = 1;
    for (long at = 0; at < count; at++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        keys[at] = state >> 32;
    }
    quicksort(keys, 0, count - 1);
    printf("%u\n", keys[count / 2]);
    return 0;
}

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "parts.h"

static int halve(int value) { return clamped(value / 2); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int input = atoi(argv[1]);
    /* The optimiser must not merge calls that the map lists, pure or not. */
    int total = in_archive(input == 1) + in_archive(0) + in_archive(0);
    total += in_shared(input == 2, halve);
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen("./libplugin.so", RTLD_NOW | RTLD_LOCAL);
        int (*in_plugin)(int) = (int (*)(int))dlsym(plugin, "in_plugin");
        total += in_plugin(input * round == 3);
        dlclose(plugin);
    }
    printf("%d\n", total);
    return MPI_Finalize();
}

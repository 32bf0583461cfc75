#include "parts.h"

extern int clamped(int value);

int in_archive(int choice) {
    if (choice) /* decides */
        return 10;
    return 1;
}

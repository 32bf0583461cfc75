void kernel_(const int *input, int *total) {
    if (*input == 3) /* decides */
        *total += 3;
}

int in_shared(int choice, int (*callback)(int)) {
    int value = callback(8);
    if (choice) /* decides */
        value += 20;
    return value;
}

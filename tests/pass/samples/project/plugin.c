int in_plugin(int choice) {
    if (choice) /* decides */
        return 30;
    return 3;
}

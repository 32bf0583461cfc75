__attribute__((pure)) int in_archive(int choice);
int in_shared(int choice, int (*callback)(int));

/* Only an optimising compiler sees this body here. archive.c holds the other. */
inline int clamped(int value) {
    if (value > 100)
        return 100;
    return value;
}

/* Every way of jumping that C and its extensions have. */
#include <arpa/inet.h>
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf retry;
static int input, total;

static void descend(int depth) {
    if (depth == 0)
        longjmp(retry, 1);
    descend(depth - 1);
    total += 1000;
}

static void retried(void) {
    static int attempts;
    setjmp(retry);
    if (++attempts == 3 && input == 1) /* after longjmp */
        total += 5;
    if (attempts < 4)
        descend(attempts);
}

static void interpreted(void) {
    static void *const table[] = {&&add, &&twice, &&stop};
    const int code[] = {0, input == 2, 1, 2};
    const int *next = code;
dispatch:
    goto *table[*next++]; /* computed goto */
add:
    total += 1;
    goto dispatch;
twice:
    total *= 2;
    goto dispatch;
stop:;
}

static void irreducible(void) {
    int turns = 0;
    if (input == 3) /* entry of the cycle */
        goto second;
first:
    total += 2;
second:
    if (++turns < 3)
        goto first;
}

#define TEN(n) ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4) ONE(n##5) ONE(n##6) ONE(n##7) ONE(n##8) ONE(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
#define ONE(n) case n: total += n; break;

static void wide(void) {
    switch (390 + (input == 4)) { /* wide switch */
        HUNDRED(1) HUNDRED(2) HUNDRED(3)
    }
}

static void empty_cases(void) {
    switch (input) { /* empty cases */
    case 0: break;
    case 5: total += 3;
    case 1: break;
    case 2: case 3: break;
    }
}

static void release(int *held) { total += *held; }

static void scopes(int length) {
    for (int i = 0; i < 5; i++) {
        int held __attribute__((cleanup(release))) = i;
        int array[length];
        array[0] = i;
        if (i == 2 + (input == 6)) { /* leaves the scope */
            total += array[0];
            break;
        }
    }
}

static void assembly(void) {
    asm goto("" : : : : skipped);
    total += 7;
skipped:;
}

int main(int argc, char **argv) {
    input = atoi(argv[1]);
    retried();
    interpreted();
    irreducible();
    wide();
    empty_cases();
    scopes(argc);
    assembly();
    for (int i = 0; i < 300 && i < 299 + (input == 8); i++) /* two conditions */
        total += abs(tolower(htons(i) & 127));
    printf("%d\n", total);
    if (input == 7) /* last decision */
        puts("seven");
    return 0;
}

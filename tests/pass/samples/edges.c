/* A loop's count and a switch's successor, both given by the input. */
#include <stdio.h>
#include <stdlib.h>

#define ONE(n) case n: sum += n; break;
#define TEN(n) ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4) ONE(n##5) ONE(n##6) ONE(n##7) ONE(n##8) ONE(n##9)

int main(int argc, char **argv) {
    int input = atoi(argv[argc - 1]), sum = 0;
    for (int i = 0; i < input % 1000; i++) /* the loop */
        sum += i;
    switch (input / 1000) { /* the switch */
        TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9)
    }
    printf("%d\n", sum);
    return 0;
}

/* Reads letters from its input: k keeps 1 MiB, d drops the last one, c churns one, q ends it. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile blocks[64];
static int count;

__attribute__((noipa)) static void keep(void)
{
    blocks[count++] = malloc(1 << 20);
}

__attribute__((noipa)) static void churn(void)
{
    blocks[count] = malloc(1 << 20);
    free(blocks[count]);
}

int main(void)
{
    for (int order; (order = getchar()) != EOF && order != 'q';) {
        if (order == 'k')
            keep();
        else if (order == 'd')
            free(blocks[--count]);
        else if (order == 'c')
            churn();
    }
    return 0;
}

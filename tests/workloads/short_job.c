/* Works for 3 ms. A copy with the zeros in its function's name replaced is another program. */
#include "spin.h"

KEEP static void job_00000000(void)
{
    spin(0.003);
}

int main(void)
{
    job_00000000();
    return 0;
}

/* The C half of main.go. */
#include "../../spin.h"

void middleGo(void);
void outer_c(void);
void inner_c(void);

KEEP void inner_c(void)
{
    spin(0.06);
}

KEEP void outer_c(void)
{
    spin(0.06);
    middleGo();
}

/* A service that is busy a quarter of the time until it is killed, mostly under handle_request. */
#include <unistd.h>

#include "spin.h"

KEEP static void handle_request(void)
{
    spin(0.006);
}

KEEP static void write_log(void)
{
    spin(0.002);
}

int main(void)
{
    for (;;) {
        handle_request();
        write_log();
        usleep(24000);
    }
}

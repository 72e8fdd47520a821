/* Two processes take turns to start and stop their own recording, while both make calls. */
#include <hotwalk.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noipa)) static void leaf(void)
{
    sink++;
}

static void call(int count)
{
    while (count--)
        leaf();
}

static void in_child(int before, int within)
{
    if (fork() == 0) {
        call(before);
        hotwalk_start();
        call(within);
        hotwalk_stop();
        call(before);
        _exit(0);
    }
    wait(NULL);
}

int main(void)
{
    call(1000);
    hotwalk_start();
    call(1);
    in_child(1000, 20);
    call(300);
    hotwalk_stop();
    call(1000);
    in_child(1000, 0);
    return 0;
}

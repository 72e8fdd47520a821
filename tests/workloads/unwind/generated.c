/* Calls through two generated functions that keep no frame pointer and leave rbp as it is. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

/* sub $24,%rsp; call 1f; add $24,%rsp; ret; 1: push %rbx; call *%rdi */
static const char calls[] = "\x48\x83\xec\x18\xe8\x05\0\0\0\x48\x83\xc4\x18\xc3\x53\xff\xd7";
static const char returns[] = "\x5b\xc3", never_returns[] = "\x0f\x0b";

KEEP static void work(void)
{
    spin(0.5);
    _exit(0);
}

KEEP static void enter(void (*code)(void (*)(void)))
{
    code(work);
}

KEEP int main(int argc, char **argv)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, calls, sizeof(calls));
    memcpy(code + sizeof(calls) - 1, strcmp(argv[1], "returns") == 0 ? returns : never_returns, 2);
    enter((void (*)(void (*)(void)))code);
    return 0;
}

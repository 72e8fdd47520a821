#include <string.h>
#include <sys/mman.h>
#include <time.h>
int main(void)
{
    /* mov byte [rdi], 1; mov ecx, 1 << 20; dec ecx; jnz -4; ret */
    const char code[] = "\xc6\x07\x01\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3";
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    char *data = mmap(0, 200 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(page, code, sizeof(code));
    for (int i = 0; i < 200 || clock() < CLOCKS_PER_SEC / 10; i++)
        ((void (*)(char *))page)(data + (i % 200 << 12));
}

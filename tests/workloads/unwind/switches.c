/* Spins beyond a switch of stacks whose unwind entries are right. Its argument names the kind. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

enum {
    STACK_SIZE = 1 << 18,
    AUTODISARM = (int)(1U << 31),
};

/* Each calls `function` on the stack that ends at `top`, and keeps the earlier one its own way. */
typedef void switcher(void (*function)(void), void *top);
switcher by_frame_pointer, by_register, by_saved_word, by_sum;

#define FUNCTION(name, body)                                                   \
    __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ":;" \
            ".cfi_startproc;" body "; ret; .cfi_endproc; .size " #name ", . - " #name)

#define BY_REGISTER(reg)                                                              \
    "push " reg "; .cfi_def_cfa_offset 16; .cfi_offset " reg ", -16; mov %rsp, " reg  \
    "; .cfi_def_cfa_register " reg "; mov %rsi, %rsp; call *%rdi; mov " reg ", %rsp;" \
    "pop " reg "; .cfi_def_cfa %rsp, 8"

FUNCTION(by_frame_pointer, BY_REGISTER("%rbp"));
FUNCTION(by_register, BY_REGISTER("%r13"));
/* The escape says: the CFA is the word at the stack pointer, plus 8. */
FUNCTION(by_saved_word, "mov %rsp, -16(%rsi); lea -16(%rsi), %rsp;"
                        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8;"
                        "call *%rdi; mov (%rsp), %rsp; .cfi_def_cfa %rsp, 8");
/* Its entry is right too, but adds the two words that hold halves of the earlier stack pointer. */
FUNCTION(by_sum, "mov %rsp, %rax; shr %rax; mov %rax, -16(%rsi); mov %rax, -8(%rsi);"
                 "lea -16(%rsi), %rsp;"
                 ".cfi_escape 0x0f, 9, 0x77, 0, 0x06, 0x77, 8, 0x06, 0x22, 0x23, 8;"
                 "call *%rdi; mov (%rsp), %rsp; add %rsp, %rsp; .cfi_def_cfa %rsp, 8");

static switcher *switch_stack;
static int stacks_left = 3;

/* The gap above keeps one stack from being copied along with another. */
static char *new_stack(void)
{
    return mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP static void hop(void)
{
    if (stacks_left--)
        switch_stack(hop, new_stack() + STACK_SIZE);
    else
        spin(0.4);
}

KEEP static void handler(int signal)
{
    spin(0.4);
    _exit(0);
}

KEEP static void disarmed(void)
{
    sigaltstack(&(stack_t){ .ss_sp = new_stack(), .ss_size = STACK_SIZE, .ss_flags = AUTODISARM },
                NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
    raise(SIGUSR1);
}

KEEP static void *start(void *kind)
{
    switch_stack = strcmp(kind, "by_frame_pointer") == 0 ? by_frame_pointer
                   : strcmp(kind, "by_register") == 0    ? by_register
                   : strcmp(kind, "by_saved_word") == 0  ? by_saved_word
                                                         : by_sum;
    if (strcmp(kind, "disarmed") == 0)
        disarmed();
    hop();
    return NULL;
}

/* switches KIND [thread] */
KEEP int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc > 2)
        return pthread_create(&thread, NULL, start, argv[1]) || pthread_join(thread, NULL);
    return start(argv[1]) != NULL;
}

/* Spins in functions without unwind entries, which have the habits of hand-written vector code. */
#include "../spin.h"

void stores_sp(void), pops_sp(void), has_no_frame(void), is_unrolled(void);

#define FUNCTION(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name)
#define LOOP "mov $100000, %ecx; 1: dec %ecx; jnz 1b;"

FUNCTION(inner, LOOP "ret");
/* As in x264 and FFmpeg. */
FUNCTION(stores_sp, "mov %rsp, %rax; and $-64, %rsp; sub $128, %rsp; mov %rax, 64(%rsp);"
                    "xor %eax, %eax; call inner; mov 64(%rsp), %rsp; ret");
FUNCTION(has_no_frame, "call inner; ret");
/* As in libjpeg-turbo. */
FUNCTION(pops_sp, "push %rbp; mov %rsp, %rax; sub $4, %rsp; and $-32, %rsp; mov %rax, (%rsp);"
                  "mov %rsp, %rbp; sub $64, %rsp;" LOOP "mov %rbp, %rsp; pop %rsp; pop %rbp; ret");
/* As in OpenBLAS. */
FUNCTION(is_unrolled, "push %rbx; mov %rsp, %rbx; sub $4096, %rsp; and $-4096, %rsp;" LOOP
                      ".rept 10; jz 2f; .rept 1000; inc %eax; .endr; 2:; .endr;"
                      "mov %rbx, %rsp; pop %rbx; ret");

KEEP static void dispatch(void (*function)(void))
{
    for (double end = thread_cpu_seconds() + 0.06; thread_cpu_seconds() < end;)
        function();
}

KEEP int main(void)
{
    dispatch(stores_sp);
    dispatch(has_no_frame);
    dispatch(pops_sp);
    dispatch(is_unrolled);
    return 0;
}

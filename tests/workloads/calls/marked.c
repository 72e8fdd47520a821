/* Fires a USDT probe 50 times, if its semaphore says that someone listens. */
__attribute__((section(".probes"), used)) static volatile unsigned short semaphore;

__attribute__((noipa)) static void fire(long number)
{
    __asm__ volatile("1: nop\n"
                     ".pushsection .note.stapsdt, \"\", @note\n"
                     ".balign 4\n"
                     ".long 8, 3f - 2f, 3\n"
                     ".asciz \"stapsdt\"\n"
                     "2: .quad 1b, 0, semaphore\n"
                     ".asciz \"shop\", \"order\", \"-8@%0\"\n"
                     "3: .balign 4\n"
                     ".popsection" ::"nor"(number));
}

int main(void)
{
    for (long i = 0; i < 50; i++)
        if (semaphore)
            fire(i);
    return 0;
}

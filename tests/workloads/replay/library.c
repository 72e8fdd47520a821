/* Built twice, to give two libraries that differ only in the name WORK. */
__attribute__((noinline)) static void WORK(void (*next)(void))
{
    next();
}

void enter(void (*next)(void))
{
    WORK(next);
}

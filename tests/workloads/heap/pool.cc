/* Replaces the plain forms of new and delete with a pool, and leaks nothing. */
#include <new>

static char pool[16 << 20];
static std::size_t used;
static void *volatile sink;

void *operator new(std::size_t size)
{
    used += size;
    return pool + used - size;
}

void operator delete(void *) noexcept
{
}

void operator delete(void *, std::size_t) noexcept
{
}

int main()
{
    /* As std::stable_sort gets its buffer. The C++ library passes it on to the plain form. */
    for (int i = 0; i < 100; i++)
        operator delete(sink = operator new(100000, std::nothrow));
}

/*
 * Functions of many shapes, of which each has one caller, so that its true stack is known at every
 * instruction. tests/arm64 builds this in several ways.
 */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline, visibility("protected")))

static volatile long sink;

KEPT long leaf(long number)
{
    return number * sink + 3;
}

KEPT long leaf_with_frame(long number)
{
    volatile long words[6];
    words[number & 3] = number;
    return words[1];
}

KEPT long after_tail_call(long number)
{
    return number + sink;
}

KEPT long under_large_frame(volatile char *bytes)
{
    return bytes[0] = 1;
}

KEPT long large_frame(long number)
{
    volatile char bytes[70000];
    return under_large_frame(bytes + number) + 1;
}

KEPT long under_alloca(volatile char *bytes)
{
    return bytes[1] = 2;
}

KEPT long with_alloca(long number)
{
    return under_alloca(alloca((size_t)number * 16 + 16)) + 1;
}

KEPT long under_shortcut(long number)
{
    return number - sink;
}

/* One way through it needs no frame. */
KEPT long shortcut(long number)
{
    if (number & 1)
        return sink * number + sink;
    return under_shortcut(number) * number;
}

KEPT int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* It passes a stub, the loader's binder and the C library. */
KEPT long sorts(long number)
{
    int numbers[] = { 3, (int)number, 1 };
    qsort(numbers, 3, sizeof(*numbers), compare);
    return numbers[0];
}

KEPT long under_tail_caller(long number)
{
    return number ^ sink;
}

KEPT long tail_caller(long number)
{
    return after_tail_call(under_tail_caller(number) + number);
}

KEPT long saves_registers(long a, long b, long c, double d)
{
    long sum = leaf(a);
    sum += leaf_with_frame(b) * a;
    sum += tail_caller(c) * b;
    return sum + c + (long)(d * (double)sum);
}

KEPT long scenes(long number)
{
    long sum = saves_registers(number, sink, sink + 1, 0.5);
    sum += large_frame(number) + with_alloca(number);
    return sum + shortcut(number) + shortcut(number + 1) + sorts(number);
}

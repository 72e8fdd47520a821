/* The C side of fibers.ml. */
#include <caml/callback.h>

value through_c(value function)
{
    caml_callback(function, Val_unit);
    return Val_unit;
}

value in_c(value unit)
{
    for (int i = 0; i < 500000; i++)
        __asm__ volatile("");
    return unit;
}

// A library whose first span comes before it is fully loaded.
#include <hotwalk.h>

#include "../spin.h"

static struct loading {
    loading()
    {
        hotwalk::span span("loading");
    }
} loading;

extern "C" KEEP void in_tax()
{
    spin(0.05);
}

extern "C" void plug_in()
{
    hotwalk::span span("tax");
    in_tax();
}

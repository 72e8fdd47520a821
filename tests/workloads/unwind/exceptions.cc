// Spends its time throwing exceptions through frames that have destructors.
#include <stdexcept>
#include <string>

#include "../spin.h"

KEEP static void thrower(int depth)
{
    std::string held(40, 'x');
    if (!depth)
        throw std::runtime_error(held);
    thrower(depth - 1);
}

KEEP static void catcher()
{
    try {
        thrower(5);
    } catch (const std::exception &) {
    }
}

int main(int argc, char **argv)
{
    while (thread_cpu_seconds() < std::stod(argv[argc - 1]))
        for (int i = 0; i < 100; i++)
            catcher();
}

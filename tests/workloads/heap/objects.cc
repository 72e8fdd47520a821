// Leaks through each form of new, beside objects that are deleted, and survives a failed new.
#include <cstdint>
#include <new>
#include <vector>

struct alignas(256) Tile {
    char cells[256000];
};

struct Node {
    char name[80];
};

static void *volatile sink;

extern "C" __attribute__((noipa)) void leak_nodes()
{
    for (int i = 0; i < 100000; i++) {
        std::vector<char> scratch(2000);
        sink = scratch.data();
        sink = new Node;
    }
}

extern "C" __attribute__((noipa)) void leak_others()
{
    static volatile std::size_t too_much = PTRDIFF_MAX / 2;
    try {
        sink = new char[too_much];
    } catch (const std::bad_alloc &) {
        sink = new char[100000];
    }
    sink = new (std::nothrow) char[200000];
    sink = new Tile;
    delete static_cast<Tile *>(sink = new Tile);
    delete[] static_cast<char *>(sink = new char[900000]);
}

int main()
{
    leak_nodes();
    leak_others();
}

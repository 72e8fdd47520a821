// Throws through a counted function, 30 times.
#include <stdexcept>

namespace shop
{
__attribute__((noipa)) int price(int item)
{
    if (item % 2)
        throw std::runtime_error("sold out");
    return item;
}
} // namespace shop

int main()
{
    int caught = 0;
    for (int item = 0; item < 60; item++) {
        try {
            shop::price(item);
        } catch (const std::exception &) {
            caught++;
        }
    }
    return caught != 30;
}

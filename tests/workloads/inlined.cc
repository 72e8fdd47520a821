// Spends its time in inlined C++ of many kinds: templates, lambdas, members and local functions.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace words
{
namespace
{
inline unsigned mix(unsigned hash, char letter)
{
    return hash * 31 + static_cast<unsigned>(letter);
}
} // namespace

struct Index {
    std::map<std::string, unsigned> counts;

    __attribute__((always_inline)) void add(const std::string &word)
    {
        unsigned hash = 0;
        for (char letter : word)
            hash = mix(hash, letter);
        counts[word] += hash;
    }
};

__attribute__((noinline)) std::string longest(int count)
{
    Index index;
    std::vector<std::string> all;
    for (int i = 0; i < count; i++) {
        all.push_back(std::to_string(i * 7919 % 10007));
        index.add(all.back());
    }
    std::sort(all.begin(), all.end(),
              [&](const auto &a, const auto &b) { return index.counts[a] < index.counts[b]; });
    return all.back();
}
} // namespace words

// For the linker to discard, which leaves its debug info at address 0.
std::vector<double> never_called(std::vector<double> values)
{
    std::stable_sort(values.begin(), values.end());
    return values;
}

int main(int argc, char **)
{
    std::puts(words::longest(20000 * argc).c_str());
}

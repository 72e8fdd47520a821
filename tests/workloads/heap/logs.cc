// Sums up log lines. With the argument `leak`, it forgets to delete a record for each.
#include <map>
#include <regex>
#include <sstream>
#include <string>

struct Record {
    char path[48];
};

static Record *volatile last_record;

__attribute__((noipa)) static void remember(const std::string &path, bool leaks)
{
    last_record = new Record;
    path.copy(last_record->path, sizeof(last_record->path));
    if (!leaks)
        delete last_record;
}

int main(int argc, char **argv)
{
    bool leaks = argc > 1 && std::string(argv[1]) == "leak";
    const std::regex pattern(R"((\w+) (/[\w/]+) HTTP/1\.1 (\d+) (\d+))");
    std::map<std::string, long> bytes_by_path;
    const int count = 60000 * (argc > 2 ? std::stoi(argv[2]) : 1);
    for (int i = 0; i < count; i++) {
        std::ostringstream out;
        out << "GET /shop/articles/of/the/day/" << i % 500 << " HTTP/1.1 200 " << i;
        const std::string line = out.str();
        std::smatch fields;
        if (!std::regex_search(line, fields, pattern))
            return 1;
        bytes_by_path[fields[2]] += std::stol(fields[4]);
        remember(fields[2], leaks);
    }
}

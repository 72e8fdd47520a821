/* A name is given only if all the code that could have been there at the time has that name. */
#include "runtime/perf_map/code_history.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/search.h"

enum {
    MAX_VERSIONS = 1 << 22,
    MAX_CANDIDATES = 64, /* for one sample; more are ambiguous whatever their names */
};

static bool lies_in(const struct code_history *history, size_t index, uint64_t addr, uint64_t size)
{
    return index < history->addrs.len && history->addrs.items[index] - addr < size;
}

bool code_history_wants(const struct code_history *history, uint64_t addr, uint64_t size)
{
    return lies_in(history, vaddr_list_seek(history->addrs, addr), addr, size);
}

/* Both ends of the spans are kept in rising order, by widening those that are not. */
static void add_version(struct code_history *history, vec_code_version *versions,
                        struct code_version version, struct budget *budget)
{
    if (versions->len) {
        const struct code_version *last = &versions->items[versions->len - 1];
        if (!version.dump && !last->dump && last->name == version.name)
            return;
        if (version.is_held_back)
            version.came.from_ns = MIN(version.came.from_ns, version.earliest_ns);
        version.came.until_ns = MAX(version.came.until_ns, last->came.until_ns);
    }
    if (version.came.until_ns <= history->since_ns) {
        history->version_count -= versions->len;
        versions->len = 0;
    }
    for (size_t i = versions->len;
         i-- && versions->items[i].came.from_ns > version.came.from_ns && budget_allows(budget, 1);)
        versions->items[i].came.from_ns = version.came.from_ns;
    vec_push(versions, version);
    budget->is_spent |= ++history->version_count > MAX_VERSIONS;
}

void code_history_add(struct code_history *history, uint64_t addr, uint64_t size,
                      struct code_version version, struct budget *budget)
{
    for (size_t i = vaddr_list_seek(history->addrs, addr);
         lies_in(history, i, addr, size) && budget_allows(budget, 16); i++) {
        if (!history->versions)
            history->versions = alloc_zeroed(history->addrs.len, sizeof(*history->versions));
        add_version(history, &history->versions[i], version, budget);
    }
}

void code_history_vacate(struct code_history *history, uint64_t addr, uint64_t size,
                         int64_t time_ns, bool only_inherited, struct budget *budget)
{
    struct code_version none = { { time_ns, time_ns }, CODE_UNLISTED };
    for (size_t i = vaddr_list_seek(history->addrs, addr);
         history->versions && lies_in(history, i, addr, size) && budget_allows(budget, 16); i++) {
        vec_code_version *versions = &history->versions[i];
        if (versions->len &&
            (!only_inherited || versions->items[versions->len - 1].came.until_ns == INT64_MIN))
            add_version(history, versions, none, budget);
    }
}

void code_history_clear(struct code_history *history)
{
    for (size_t i = 0; history->versions && i < history->addrs.len; i++)
        vec_free(&history->versions[i]);
    free(history->versions);
    history->versions = NULL;
    history->version_count = 0;
}

static size_t count_present(const vec_code_version *versions, int64_t time_ns)
{
    return partition_point(i, versions->len, versions->items[i].came.until_ns <= time_ns);
}

uint32_t code_history_find(const struct code_history *history, size_t index, struct time_span when,
                           bool allows_late, struct code_version **found)
{
    *found = NULL;
    if (!history->versions || !history->versions[index].len)
        return CODE_UNLISTED;
    const vec_code_version *versions = &history->versions[index];
    size_t present = count_present(versions, when.from_ns), first = present ? present - 1 : 0;
    struct code_version *version = &versions->items[first];
    bool is_late = !present && version->came.from_ns > when.until_ns;
    if (is_late && !(allows_late && version->may_be_late))
        return CODE_UNLISTED;
    for (size_t i = first + 1; i < versions->len; i++) {
        const struct code_version *other = &versions->items[i];
        if (!is_late && other->came.from_ns > when.until_ns)
            break;
        if (other->name == CODE_UNLISTED)
            return CODE_UNLISTED;
        /* The sample ran some code, so it is not from while the place was empty. */
        if (version->name == CODE_UNLISTED)
            version = &versions->items[i];
        if (other->name != version->name || i - first > MAX_CANDIDATES)
            return CODE_AMBIGUOUS;
    }
    *found = version;
    return version->name;
}

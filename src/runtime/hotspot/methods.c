/*
 * A class that is loaded again gets the very addresses of its forerunner, so a method is checked by
 * reading all of it anew. Only a collection unloads classes, so that is seldom needed.
 */
#include "runtime/hotspot/methods.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "runtime/hotspot/names.h"
#include "runtime/hotspot/numbers.h"

/* A collector might not count its cycles, least of all one whose count is still zero. */
#define MAX_UNCHECKED_NS NS_PER_SECOND
#define MAX_UNCOUNTED_NS (100 * NS_PER_MS)

enum {
    HAS_LINES = 1,
    LONG_LINE_ENTRY = 0xff,
    MAX_BODY_SIZE = 1 << 20,
    MAX_SYMBOL_SIZE = 1024,
    METHOD_WORK = 64,
};

static size_t footprint(const struct java_method *method)
{
    return sizeof(*method) + method->function.cap + method->path.cap +
           method->lines.cap * sizeof(*method->lines.items);
}

static void method_free(struct java_method *method)
{
    buffer_free(&method->function);
    buffer_free(&method->path);
    vec_free(&method->lines);
    free(method);
}

void java_methods_free_retired(struct jvm *jvm)
{
    vec_for_each(method, &jvm->retired_methods) {
        jvm->kept_bytes -= footprint(*method);
        method_free(*method);
    }
    vec_free(&jvm->retired_methods);
}

void java_methods_free(struct jvm *jvm)
{
    map_for_each(entry, &jvm->methods)
        vec_push(&jvm->retired_methods, entry->pointer);
    map_free(&jvm->methods);
    map_free(&jvm->elders);
    java_methods_free_retired(jvm);
}

/* False for an empty one, and for one that is no text. A long one is cut. */
static bool read_symbol(struct jvm *jvm, uint64_t addr, char text[static MAX_SYMBOL_SIZE + 1])
{
    size_t size = addr ? jvm_get(jvm, addr, JVM_SYMBOL_LENGTH) : 0;
    size = size < MAX_SYMBOL_SIZE ? size : MAX_SYMBOL_SIZE;
    if (size)
        jvm_read(&jvm->memory, addr + jvm->layout.fields[JVM_SYMBOL_TEXT].offset, text, size);
    text[size] = '\0';
    return size && strlen(text) == size;
}

static uint64_t constant(struct jvm *jvm, uint64_t pool, uint64_t index)
{
    if (!index || index >= jvm_get(jvm, pool, JVM_POOL_LENGTH))
        return 0;
    return jvm_read_word(&jvm->memory,
                         pool + jvm->layout.sizes[SIZEOF_CONSTANT_POOL] + index * sizeof(uint64_t));
}

static bool read_names(struct jvm *jvm, uint64_t body, struct java_method *method)
{
    char class_name[MAX_SYMBOL_SIZE + 1], name[MAX_SYMBOL_SIZE + 1], file[MAX_SYMBOL_SIZE + 1];
    uint64_t pool = jvm_get(jvm, body, JVM_BODY_CONSTANTS);
    uint64_t class = pool ? jvm_get(jvm, pool, JVM_POOL_CLASS) : 0;
    if (!class || !read_symbol(jvm, jvm_get(jvm, class, JVM_CLASS_NAME), class_name) ||
        !read_symbol(jvm, constant(jvm, pool, jvm_get(jvm, body, JVM_BODY_NAME_INDEX)), name))
        return false;
    method->loader_addr = jvm_get(jvm, class, JVM_CLASS_LOADER);
    java_spell_function(&method->function, class_name, name);
    uint64_t file_index =
        jvm_get(jvm, pool, JVM_POOL_FILE_INDEX) ?: jvm_get(jvm, class, JVM_CLASS_FILE_INDEX);
    if (read_symbol(jvm, constant(jvm, pool, file_index), file))
        java_spell_path(&method->path, class_name, file);
    buffer_text(&method->function);
    buffer_text(&method->path);
    return true;
}

/* The table follows the bytecodes. An entry is a byte with both steps, or two packed numbers. */
static bool read_lines(struct jvm *jvm, uint64_t body, struct java_method *method)
{
    if (!(jvm_get(jvm, body, JVM_BODY_FLAGS) & HAS_LINES))
        return true;
    uint64_t addr = method->code_addr + method->code_size;
    uint64_t size = body + jvm_get(jvm, body, JVM_BODY_WORDS) * sizeof(uint64_t) - addr;
    if (!size || size > MAX_BODY_SIZE || !jvm_spend(jvm, size / 16))
        return false;
    AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
    jvm_read(&jvm->memory, addr, bytes, size);
    struct cursor in = cursor_over(bytes, size);
    struct java_line entry = { 0 };
    for (uint8_t byte; (byte = cursor_u8(&in)) && method->lines.len <= UINT16_MAX;) {
        bool is_long = byte == LONG_LINE_ENTRY;
        entry.bci += is_long ? cursor_packed_signed(&in, jvm->layout.version) : byte >> 3U;
        entry.line += is_long ? cursor_packed_signed(&in, jvm->layout.version) : byte & 7U;
        vec_push(&method->lines, entry);
    }
    return !in.failed;
}

/* NULL if there is none. */
static struct java_method *read_method(struct jvm *jvm, uint64_t addr)
{
    if (!jvm_spend(jvm, METHOD_WORK))
        return NULL;
    uint64_t body = addr && addr % sizeof(uint64_t) == 0 ? jvm_get(jvm, addr, JVM_METHOD_BODY) : 0;
    if (!body || body % sizeof(uint64_t))
        return NULL;
    struct java_method *method = alloc_one(struct java_method);
    method->code_addr = body + jvm->layout.sizes[SIZEOF_CONST_METHOD];
    method->code_size = (uint16_t)jvm_get(jvm, body, JVM_BODY_CODE_SIZE);
    if (read_names(jvm, body, method) && read_lines(jvm, body, method) && !jvm->memory.failure)
        return method;
    method_free(method);
    return NULL;
}

static bool are_equal(const struct java_method *a, const struct java_method *b)
{
    return a->loader_addr == b->loader_addr && a->code_addr == b->code_addr &&
           a->code_size == b->code_size && strcmp(a->function.items, b->function.items) == 0 &&
           strcmp(a->path.items, b->path.items) == 0 && a->lines.len == b->lines.len &&
           (!a->lines.len ||
            memcmp(a->lines.items, b->lines.items, a->lines.len * sizeof(*a->lines.items)) == 0);
}

void java_methods_count_collections(struct jvm *jvm)
{
    if (jvm->counted_round == jvm->clock.round)
        return;
    jvm->memory.failure = READ_NO_FAILURE;
    uint64_t count = jvm_get(jvm, jvm_get(jvm, 0, JVM_JAVA_HEAP), JVM_COLLECTIONS);
    if (jvm->counted_round && (count != jvm->collections || jvm->memory.failure))
        jvm->collected_ns = clock_monotonic_ns();
    jvm->counted_round = jvm->clock.round;
    jvm->collections = count;
}

/* A collection that began while the method was in use leaves it alone. */
static bool cannot_have_gone(const struct jvm *jvm, const struct java_method *method)
{
    return method->used_ns > jvm->collected_ns &&
           jvm->clock.round_ns - method->sighting.last_ns <
               (jvm->collections ? MAX_UNCHECKED_NS : MAX_UNCOUNTED_NS);
}

/* Whether a method of that loader, which was read before the sample, is still there. */
static bool has_elder(struct jvm *jvm, uint64_t loader_addr)
{
    const struct map_entry *entry = map_find(&jvm->elders, loader_addr);
    const struct java_method *elder = entry ? map_pointer(&jvm->methods, entry->value) : NULL;
    if (!elder || elder->loader_addr != loader_addr ||
        elder->sighting.first_ns > jvm->clock.sample_ns)
        return false;
    struct java_method *fresh = read_method(jvm, entry->value);
    bool is_there = fresh && are_equal(elder, fresh);
    if (fresh)
        method_free(fresh);
    jvm->memory.failure = READ_NO_FAILURE;
    return is_there;
}

/*
 * After a collection, a new loader's method may lie where its twin in an unloaded class ran. The
 * checks of a frame would not tell the two apart.
 */
static void admit(struct jvm *jvm, uint64_t addr, struct java_method *method)
{
    bool is_in_doubt =
        jvm->collected_ns > jvm->clock.sample_ns && !has_elder(jvm, method->loader_addr);
    method->trusted_ns = is_in_doubt ? jvm->collected_ns : INT64_MIN;
    struct map_entry *elder = map_insert(&jvm->elders, method->loader_addr, NULL);
    const struct java_method *known = map_pointer(&jvm->methods, elder->value);
    if (!known || known->loader_addr != method->loader_addr)
        elder->value = addr;
    method->serial = jvm_next_serial();
    method->sighting = sighting_begin(&jvm->clock);
    method->tried_round = jvm->clock.round;
    method->used_ns = jvm->clock.sample_ns;
    map_insert(&jvm->methods, addr, NULL)->pointer = method;
    jvm->has_news = true;
}

/* Returns what is now known to lie there, or NULL. */
static struct java_method *look(struct jvm *jvm, uint64_t addr, struct java_method *known)
{
    struct java_method *fresh = read_method(jvm, addr);
    if (known) {
        known->tried_round = jvm->clock.round;
        if (jvm_is_unread(jvm))
            return known;
        if (fresh && are_equal(known, fresh)) {
            method_free(fresh);
            sighting_extend(&known->sighting, &jvm->clock);
            known->used_ns = jvm->clock.sample_ns;
            return known;
        }
        turnover_note(&jvm->method_turnover, &known->sighting, &jvm->clock);
        vec_push(&jvm->retired_methods, known);
        map_remove(&jvm->methods, addr);
        map_remove(&jvm->elders, known->loader_addr);
    }
    if (!fresh)
        return NULL;
    if (!jvm_keep(jvm, footprint(fresh))) {
        method_free(fresh);
        return NULL;
    }
    admit(jvm, addr, fresh);
    return fresh;
}

const struct java_method *java_methods_find(struct jvm *jvm, uint64_t addr)
{
    java_methods_count_collections(jvm);
    jvm->memory.failure = READ_NO_FAILURE;
    struct java_method *method = map_pointer(&jvm->methods, addr);
    bool is_there = method && cannot_have_gone(jvm, method);
    if (!is_there && (!method || method->tried_round != jvm->clock.round))
        method = look(jvm, addr, method);
    if (method && jvm->clock.sample_ns >= method->trusted_ns) {
        struct sighting sighting = method->sighting;
        if (is_there)
            sighting_extend(&sighting, &jvm->clock);
        if (sighting_covers_sample(&sighting, &jvm->method_turnover, &jvm->clock))
            return method;
        /* It went unchecked in this round. A read finds out why, for the fault. */
        if (sighting.round != jvm->clock.round)
            jvm_read_word(&jvm->memory, addr);
    }
    jvm_note_fault(jvm);
    return NULL;
}

uint32_t java_method_line(const struct java_method *method, uint32_t bci)
{
    struct java_line best = { 0 };
    vec_for_each(entry, &method->lines) {
        if (entry->bci == bci)
            return entry->line;
        if (entry->bci < bci && entry->bci >= best.bci)
            best = *entry;
    }
    return best.line;
}

/* Copies a blob whole at first sight, and compares its header once in each round that uses it. */
#include "runtime/hotspot/code_cache.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/search.h"

#define SMALL_CACHE_REACH_NS (25 * NS_PER_MS)

enum {
    SMALL_CACHE_SIZE = 16 << 20,
    MAX_PART_SIZE = 4 << 20,
    MAX_FRAME_WORDS = 1 << 17,
    MAX_SEGMENT_SHIFT = 12,
    MAX_HOPS = 1024,
    BYTES_PER_WORK = 256,
    FREE_SEGMENT = 0xff,
};

bool code_cache_open(struct jvm *jvm)
{
    uint64_t array = jvm_get(jvm, 0, JVM_CODE_HEAPS);
    /* The first stubs are made when all heaps exist. */
    jvm->call_stub_return_addr = jvm_get(jvm, 0, JVM_CALL_STUB_RETURN);
    if (!array || !jvm->call_stub_return_addr)
        return false;
    uint64_t count = jvm_get(jvm, array, JVM_ARRAY_LENGTH);
    uint64_t items = jvm_get(jvm, array, JVM_ARRAY_ITEMS);
    for (size_t i = 0; i < count && i < MAX_CODE_HEAPS; i++) {
        uint64_t heap = jvm_read_word(&jvm->memory, items + i * sizeof(uint64_t));
        uint64_t space = heap + jvm->layout.fields[JVM_HEAP_MEMORY].offset;
        uint64_t map = heap + jvm->layout.fields[JVM_HEAP_SEGMENT_MAP].offset;
        uint64_t shift = jvm_get(jvm, heap, JVM_HEAP_SEGMENT_SHIFT);
        if (shift > MAX_SEGMENT_SHIFT)
            return false;
        jvm->heaps[i] = (struct code_heap){ jvm_get(jvm, space, JVM_SPACE_START),
                                            jvm_get(jvm, space, JVM_SPACE_END),
                                            jvm_get(jvm, map, JVM_SPACE_START), (uint8_t)shift };
        jvm->heap_count = i + 1;
    }
    uint64_t size = 0;
    for (size_t i = 0; i < jvm->heap_count; i++)
        size += jvm->heaps[i].end_addr - jvm->heaps[i].start_addr;
    /* A small cache soon reuses its addresses, so trust a copy briefly even before that is seen. */
    jvm->blob_turnover.max_reach_ns = size < SMALL_CACHE_SIZE ? SMALL_CACHE_REACH_NS : 0;
    return count && !jvm->memory.failure;
}

static void blob_free(struct jvm *jvm, struct blob *blob)
{
    jvm->kept_bytes -= blob->kept_bytes;
    map_for_each(rule, &blob->rules)
        free(rule->pointer);
    map_free(&blob->rules);
    free(blob);
}

void code_cache_free_retired(struct jvm *jvm)
{
    vec_for_each(blob, &jvm->retired_blobs)
        blob_free(jvm, *blob);
    vec_free(&jvm->retired_blobs);
}

void code_cache_free(struct jvm *jvm)
{
    code_cache_free_retired(jvm);
    vec_for_each(blob, &jvm->blobs)
        blob_free(jvm, *blob);
    vec_free(&jvm->blobs);
}

static const struct code_heap *heap_of(const struct jvm *jvm, uint64_t addr)
{
    for (size_t i = 0; i < jvm->heap_count; i++)
        if (addr >= jvm->heaps[i].start_addr && addr < jvm->heaps[i].end_addr)
            return &jvm->heaps[i];
    return NULL;
}

bool code_cache_holds(const struct jvm *jvm, uint64_t addr)
{
    return heap_of(jvm, addr);
}

/* A byte for each segment says how far to hop back towards the start of its block. 0 if it is free.
 */
static uint64_t find_start(struct jvm *jvm, uint64_t addr)
{
    const struct code_heap *heap = heap_of(jvm, addr);
    uint64_t index = heap ? (addr - heap->start_addr) >> heap->segment_shift : 0;
    for (int hops = 0; heap && hops < MAX_HOPS; hops++) {
        uint8_t hop;
        if (!jvm_read(&jvm->memory, heap->map_addr + index, &hop, 1) || hop == FREE_SEGMENT ||
            hop > index)
            break;
        if (!hop)
            return heap->start_addr + (index << heap->segment_shift) +
                   jvm->layout.sizes[SIZEOF_HEAP_BLOCK];
        index -= hop;
    }
    return 0;
}

static void set_part(struct blob_header *header, enum blob_part part, uint64_t start_addr,
                     uint64_t end_addr)
{
    header->parts[part].addr = start_addr;
    header->parts[part].size = end_addr - start_addr;
}

static void locate_scopes_together(struct jvm *jvm, struct blob_header *header)
{
    uint64_t at = header->start_addr;
    uint64_t scopes = jvm_get(jvm, at, JVM_COMPILED_SCOPES_START);
    uint64_t pcs = at + jvm_get(jvm, at, JVM_COMPILED_PCS_OFFSET);
    set_part(header, PART_METADATA, at + jvm_get(jvm, at, JVM_COMPILED_METADATA_OFFSET), scopes);
    set_part(header, PART_SCOPES, scopes, pcs);
    set_part(header, PART_PC_DESCS, pcs, at + jvm_get(jvm, at, JVM_COMPILED_PCS_END_OFFSET));
}

static void locate_scopes_apart(struct jvm *jvm, struct blob_header *header)
{
    uint64_t at = header->start_addr;
    uint64_t data = jvm_get(jvm, at, JVM_COMPILED_DATA);
    uint64_t scopes = data + jvm_get(jvm, at, JVM_COMPILED_SCOPES_OFFSET);
    set_part(header, PART_PC_DESCS, data + jvm_get(jvm, at, JVM_COMPILED_PCS_OFFSET), scopes);
    set_part(header, PART_SCOPES, scopes, data + jvm_get(jvm, at, JVM_COMPILED_DATA_SIZE));
    uint64_t mutable = jvm_get(jvm, at, JVM_BLOB_MUTABLE_DATA);
    set_part(header, PART_METADATA, mutable + jvm_get(jvm, at, JVM_BLOB_RELOCATIONS_SIZE),
             mutable + jvm_get(jvm, at, JVM_BLOB_MUTABLE_SIZE));
}

static void read_method_header(struct jvm *jvm, enum blob_kind kind, bool is_apart,
                               struct blob_header *header)
{
    uint64_t at = header->start_addr;
    header->method_addr = jvm_get(jvm, at, JVM_COMPILED_METHOD);
    header->compile_id = jvm_get(jvm, at, JVM_COMPILED_ID);
    header->stubs_addr = header->parts[PART_CODE].addr + header->parts[PART_CODE].size;
    if (kind != BLOB_COMPILED)
        return;
    header->stubs_addr = at + jvm_get(jvm, at, JVM_COMPILED_STUBS_OFFSET);
    header->pc_slot_offset = jvm_get(jvm, at, JVM_COMPILED_PC_SLOT);
    header->deopt_addrs[0] = (is_apart ? at : 0) + jvm_get(jvm, at, JVM_COMPILED_DEOPT);
    header->deopt_addrs[1] = (is_apart ? at : 0) + jvm_get(jvm, at, JVM_COMPILED_HANDLE_DEOPT);
    (is_apart ? locate_scopes_apart : locate_scopes_together)(jvm, header);
}

/* False if no blob of that kind can be there. */
static bool read_header(struct jvm *jvm, uint64_t at, enum blob_kind kind,
                        struct blob_header *header)
{
    if (!jvm_get(jvm, at - jvm->layout.sizes[SIZEOF_HEAP_BLOCK], JVM_BLOCK_IS_USED))
        return false;
    /* A stub without a frame of a fixed size may have -1. */
    uint64_t words = jvm_get(jvm, at, JVM_BLOB_FRAME_WORDS);
    *header =
        (struct blob_header){ at, jvm_get(jvm, at, JVM_BLOB_SIZE), jvm_get(jvm, at, JVM_BLOB_NAME),
                              words < MAX_FRAME_WORDS ? words * sizeof(uint64_t) : 0 };
    bool is_apart = jvm_layout_has(&jvm->layout, JVM_COMPILED_DATA);
    if (is_apart)
        set_part(header, PART_CODE, at + jvm_get(jvm, at, JVM_BLOB_CODE_OFFSET),
                 at + jvm_get(jvm, at, JVM_BLOB_DATA_OFFSET));
    else
        set_part(header, PART_CODE, jvm_get(jvm, at, JVM_BLOB_CODE_START),
                 jvm_get(jvm, at, JVM_BLOB_CODE_END));
    if (kind == BLOB_COMPILED || kind == BLOB_NATIVE_CALL)
        read_method_header(jvm, kind, is_apart, header);
    for (enum blob_part part = 0; part < PART_COUNT; part++)
        if (header->parts[part].size > MAX_PART_SIZE)
            return false;
    return !jvm->memory.failure && header->size <= MAX_PART_SIZE && at + header->size > at;
}

static enum blob_kind kind_of(const char *name)
{
    if (strcmp(name, "nmethod") == 0)
        return BLOB_COMPILED;
    if (strcmp(name, "native nmethod") == 0)
        return BLOB_NATIVE_CALL;
    return strcmp(name, "Interpreter") == 0 ? BLOB_INTERPRETER : BLOB_STUB;
}

static struct blob *copy_blob(struct jvm *jvm, uint64_t addr)
{
    uint64_t at = find_start(jvm, addr);
    struct blob head = { .kept_bytes = sizeof(head) };
    if (!at)
        return NULL;
    jvm_read_text(&jvm->memory, jvm_get(jvm, at, JVM_BLOB_NAME), head.name, sizeof(head.name));
    head.kind = kind_of(head.name);
    if (!*head.name || !read_header(jvm, at, head.kind, &head.header) ||
        addr - at >= head.header.size)
        return NULL;
    for (enum blob_part part = 0; part < PART_COUNT; part++)
        head.kept_bytes += head.header.parts[part].size;
    /* Making room in the list moves a pointer for each blob. */
    if (!jvm_spend(jvm, (head.kept_bytes + jvm->blobs.len * sizeof(void *)) / BYTES_PER_WORK) ||
        !jvm_keep(jvm, head.kept_bytes))
        return NULL;
    struct blob *blob = alloc_zeroed(1, head.kept_bytes);
    *blob = head;
    uint8_t *next = blob->bytes;
    for (enum blob_part part = 0; part < PART_COUNT; part++) {
        size_t size = head.header.parts[part].size;
        if (size)
            jvm_read(&jvm->memory, head.header.parts[part].addr, next, size);
        blob->parts[part] = cursor_over(next, size);
        next += size;
    }
    if (jvm->memory.failure) {
        blob_free(jvm, blob);
        return NULL;
    }
    blob->serial = jvm_next_serial();
    blob->copied_round = blob->tried_round = jvm->clock.round;
    blob->sighting = sighting_begin(&jvm->clock);
    return blob;
}

/* The index of the first blob that ends after `addr`. */
static size_t seek(const struct jvm *jvm, uint64_t addr)
{
    struct blob *const *blobs = jvm->blobs.items;
    return partition_point(i, jvm->blobs.len,
                           blobs[i]->header.start_addr + blobs[i]->header.size <= addr);
}

static void retire(struct jvm *jvm, size_t index)
{
    struct blob **slot = &jvm->blobs.items[index];
    vec_push(&jvm->retired_blobs, *slot);
    memmove(slot, slot + 1, (--jvm->blobs.len - index) * sizeof(struct blob *));
}

/* Takes the place of all that it overlaps. */
static void insert(struct jvm *jvm, struct blob *blob)
{
    size_t index = seek(jvm, blob->header.start_addr);
    while (index < jvm->blobs.len && jvm->blobs.items[index]->header.start_addr <
                                         blob->header.start_addr + blob->header.size) {
        const struct blob *old = jvm->blobs.items[index];
        if (memcmp(&old->header, &blob->header, sizeof(blob->header)) == 0)
            blob->sighting.first_ns = old->sighting.first_ns;
        else
            turnover_note(&jvm->blob_turnover, &old->sighting, &jvm->clock);
        retire(jvm, index);
    }
    vec_push(&jvm->blobs, NULL);
    struct blob **slot = &jvm->blobs.items[index];
    memmove(slot + 1, slot, (jvm->blobs.len - 1 - index) * sizeof(struct blob *));
    *slot = blob;
    jvm->has_news = true;
}

/* False if it is gone. One that cannot be looked at keeps its last sighting. */
static bool recheck(struct jvm *jvm, struct blob *blob)
{
    if (blob->tried_round == jvm->clock.round)
        return true;
    blob->tried_round = jvm->clock.round;
    struct blob_header now;
    if (read_header(jvm, blob->header.start_addr, blob->kind, &now) &&
        memcmp(&now, &blob->header, sizeof(now)) == 0) {
        sighting_extend(&blob->sighting, &jvm->clock);
        return true;
    }
    return jvm_is_unread(jvm);
}

static struct blob *answer(struct jvm *jvm, struct blob *blob)
{
    if (blob && sighting_covers_sample(&blob->sighting, &jvm->blob_turnover, &jvm->clock))
        return blob;
    /* It went unchecked in this round. A read finds out why, for the fault. */
    if (blob && blob->sighting.round != jvm->clock.round)
        jvm_read_word(&jvm->memory, blob->header.start_addr);
    jvm_note_fault(jvm);
    return NULL;
}

static struct blob *find_anew(struct jvm *jvm, uint64_t addr)
{
    jvm->memory.failure = READ_NO_FAILURE;
    struct blob *blob = copy_blob(jvm, addr);
    if (blob)
        insert(jvm, blob);
    return answer(jvm, blob);
}

struct blob *code_cache_find(struct jvm *jvm, uint64_t addr)
{
    size_t index = seek(jvm, addr);
    struct blob *blob = index < jvm->blobs.len ? jvm->blobs.items[index] : NULL;
    if (!blob || addr < blob->header.start_addr)
        return find_anew(jvm, addr);
    jvm->memory.failure = READ_NO_FAILURE;
    if (recheck(jvm, blob))
        return answer(jvm, blob);
    turnover_note(&jvm->blob_turnover, &blob->sighting, &jvm->clock);
    retire(jvm, index);
    return find_anew(jvm, addr);
}

struct blob *code_cache_renew(struct jvm *jvm, struct blob *blob, uint64_t addr)
{
    if (blob->copied_round == jvm->clock.round)
        return blob;
    blob->copied_round = jvm->clock.round;
    return find_anew(jvm, addr);
}

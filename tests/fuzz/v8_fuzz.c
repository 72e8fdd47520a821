/*
 * The input is V8's layout, some frames, a walker's names, and then a process's memory from BASE
 * on. The frames' functions, code and lines are read from that memory, and named.
 */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "runtime/v8/call_sites.h"
#include "runtime/v8/functions.h"
#include "runtime/v8/sites.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    BASE = 1 << 20,
    FRAME_COUNT = 5,
};

struct input_frame {
    uint16_t shared, code; /* from BASE */
    uint8_t script_id, source_length, literal_id, bytecode_offset;
};

static bool fetch(void *source, uint64_t key, void *page)
{
    /* The reader numbers its processes in the top bits. */
    struct cursor in = cursor_at(*(const struct cursor *)source, key % (1ULL << 47) - BASE);
    memset(page, 0, PAGE_CACHE_PAGE_SIZE);
    if (in.left)
        memcpy(page, in.next, MIN(in.left, PAGE_CACHE_PAGE_SIZE));
    return in.left;
}

static void add_frame(struct isolate *isolate, struct sites *sites, struct tally *tally,
                      struct input_frame frame)
{
    struct v8_key key = { frame.script_id, frame.source_length, frame.literal_id };
    struct function *function = isolate_function(isolate, key);
    isolate_want_function(isolate, function, BASE + frame.shared);
    struct place_key place = { isolate, function, .bytecode_offset = frame.bytecode_offset };
    if (frame.code) {
        place.kind = PLACE_QUERY;
        place.query =
            (struct code_query){ BASE + frame.code / 4, .owners = { function },
                                 .is_leaf = frame.code & 1, .has_frame = !(frame.code & 2) };
    }
    sites_of_place(sites, places_add(place), tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct node_program *program = alloc_one(struct node_program);
    program->references = 1;
    cursor_read(&in, &program->engine.layout, sizeof(program->engine.layout));
    memset(program->engine.bytecode_sizes, 2, sizeof(program->engine.bytecode_sizes) - 128);
    program->engine.layout.position_flag_bits %= 3;
    program->engine.layout.call_form %= CALLS_OF_12_9 + 1;
    size_t total_size = 0;
    struct isolate *isolate = alloc_one(struct isolate);
    *isolate = (struct isolate){ program, .total_size = &total_size };

    struct input_frame frames[FRAME_COUNT];
    cursor_read(&in, frames, sizeof(frames));
    size_t names_size = cursor_u8(&in);
    functions_add_names(isolate, &(struct v8_names){ .key = { 7, 20, 0 } },
                        cursor_take(&in, names_size));
    struct sites sites = { 0 };
    struct tally tally = { 0 };
    struct target_reader reader = { 0 };
    /* The second round finds the code that the first has read. */
    for (int round = 0; round < 2; round++) {
        target_reader_begin_round(&reader, NS_PER_SECOND);
        reader.pages.fetch = fetch;
        reader.pages.source = &in;
        for (size_t i = 0; i < FRAME_COUNT; i++) {
            add_frame(isolate, &sites, &tally, frames[i]);
            /* A page that the input lacks counts as late, and would hold up the rest. */
            if (!places_read_waiting(isolate, &reader, INT64_MAX))
                isolate->waiting_places.len = isolate->waiting_functions.len = 0;
        }
    }
    sites_freeze(&sites, isolate);
    isolate_free(isolate);
    if (total_size)
        abort();
    AUTO(profile_freep) struct profile *profile = profile_new();
    for (size_t i = 0; i < sites.places.len; i++)
        sites_export(&sites, i, profile);
    sites_free(&sites);
    tally_clear(&tally, NULL);
    target_reader_free(&reader);
    return 0;
}

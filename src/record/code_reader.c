/* Keeps one process open at a time. */
#include "record/code_reader.h"

enum {
    BYTES_PER_ROUND = 16 << 20,
    NS_PER_ROUND = 20000000,
};

void code_reader_reset(struct code_reader *reader)
{
    memory_free(reader->memory);
    *reader = (struct code_reader){ .budget = { BYTES_PER_ROUND, NS_PER_ROUND } };
}

static bool read_code(void *context, uint64_t addr, void *bytes, size_t size)
{
    struct code_reader *reader = context;
    if (reader->opened.pid != reader->wanted.pid ||
        reader->opened.first_stack_top != reader->wanted.first_stack_top) {
        memory_free(reader->memory);
        reader->memory = memory_open(&reader->wanted);
        reader->opened = reader->wanted;
    }
    return reader->memory && memory_read(reader->memory, addr, bytes, size, &reader->budget);
}

struct live_memory code_reader_for(struct code_reader *reader, const struct sample_record *sample)
{
    int64_t time_ns = (int64_t)sample->header.time_ns;
    reader->wanted = (struct memory_owner){ sample->id.pid, sample->id.first_stack_top, time_ns };
    return (struct live_memory){ read_code, reader, time_ns };
}

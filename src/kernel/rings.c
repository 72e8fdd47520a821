/* Walks the rings by their documented layout, since libbpf would free each record as it is seen. */
#include "kernel/rings.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    /* The data is mapped twice in a row, but only as far as one record can wrap: the rest would
     * count as resident. */
    MAX_RECORD_SIZE = 64 * 1024,
    MAX_STREAMS = 1 << 16,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t producer_mapping_size(uint64_t size)
{
    return page_size() + size + (size < MAX_RECORD_SIZE ? size : MAX_RECORD_SIZE);
}

int rings_add(struct rings *rings, int fd, uint64_t size, struct error *err)
{
    uint8_t *consumer = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    uint8_t *producer = consumer == MAP_FAILED ? MAP_FAILED
                                               : mmap(NULL, producer_mapping_size(size), PROT_READ,
                                                      MAP_SHARED, fd, (off_t)page_size());
    if (producer == MAP_FAILED) {
        error_format_errno(err, "cannot map the sample ring");
        if (consumer != MAP_FAILED)
            munmap(consumer, page_size());
        return error_remedy(err, "raise the memory limit, or lower --ring-size");
    }
    vec_push(&rings->list, { (void *)consumer, (void *)producer, producer + page_size(), size });
    return 0;
}

/* Copies are freed with the batch, which may still point at them. */
static void close_sample(struct rings *rings, struct open_sample *open)
{
    for (size_t i = 0; i < open->copied; i++)
        vec_push(&rings->copies, open->parts.items[i].header);
    open->parts.len = open->copied = 0;
}

static void free_copies(struct rings *rings)
{
    vec_for_each(copy, &rings->copies)
        free((void *)*copy);
    rings->copies.len = 0;
}

void rings_free(struct rings *rings)
{
    vec_for_each(ring, &rings->list) {
        munmap(ring->consumed, page_size());
        munmap((void *)ring->produced, producer_mapping_size(ring->size));
    }
    vec_for_each(open, &rings->streams) {
        close_sample(rings, open);
        vec_free(&open->parts);
    }
    free_copies(rings);
    vec_free(&rings->copies);
    vec_free(&rings->list);
    vec_free(&rings->streams);
    vec_free(&rings->batch.items);
    vec_free(&rings->batch.parts);
}

static void add_record(struct rings *rings, struct ring_record record)
{
    const struct record_header *header = record.header;
    if (record.size < sizeof(*header) || header->stream >= MAX_STREAMS)
        return;
    if (header->stream >= rings->streams.len)
        vec_resize(&rings->streams, header->stream + 1);
    struct open_sample *open = &rings->streams.items[header->stream];
    bool continues = open->parts.len && open->parts.items[0].header->time_ns == header->time_ns;
    if (header->type >= RECORD_FIRST_PART) {
        /* Parts that were never closed belong to a sample that is counted as lost. */
        if (!continues)
            close_sample(rings, open);
        vec_push(&open->parts, record);
        return;
    }
    struct ring_item item = { (int64_t)header->time_ns, record, (uint32_t)rings->batch.parts.len };
    if (header->type == RECORD_SAMPLE && continues) {
        item.part_count = (uint32_t)open->parts.len;
        vec_append(&rings->batch.parts, open->parts.items, open->parts.len);
        close_sample(rings, open);
    }
    vec_push(&rings->batch.items, item);
}

static void collect_ring(struct rings *rings, struct ring *ring)
{
    uint64_t end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
    while (ring->read_until < end) {
        const uint8_t *start = ring->data + (ring->read_until & (ring->size - 1));
        uint32_t word = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
        if (word & BPF_RINGBUF_BUSY_BIT)
            return;
        uint32_t size = word & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
        if (size == word)
            add_record(rings,
                       (struct ring_record){ (const void *)(start + BPF_RINGBUF_HDR_SZ), size });
        ring->read_until += BPF_RINGBUF_HDR_SZ + ((size + 7) & ~7U);
    }
}

/* What a sample refers to, such as a code object, has the sample's time and must come before it. */
static int compare_items(const void *left, const void *right)
{
    const struct ring_item *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    int order =
        COMPARE(a->record.header->type == RECORD_SAMPLE, b->record.header->type == RECORD_SAMPLE);
    return order ? order : COMPARE((uintptr_t)a->record.header, (uintptr_t)b->record.header);
}

const struct ring_batch *rings_collect(struct rings *rings)
{
    vec_for_each(ring, &rings->list)
        collect_ring(rings, ring);
    vec_sort(&rings->batch.items, compare_items);
    return &rings->batch;
}

void rings_release(struct rings *rings)
{
    free_copies(rings);
    rings->batch.items.len = rings->batch.parts.len = 0;
    vec_for_each(open, &rings->streams) {
        for (; open->copied < open->parts.len; open->copied++) {
            struct ring_record *part = &open->parts.items[open->copied];
            part->header = alloc_copy(part->header, part->size);
        }
    }
    vec_for_each(ring, &rings->list)
        __atomic_store_n(ring->consumed, ring->read_until, __ATOMIC_RELEASE);
}

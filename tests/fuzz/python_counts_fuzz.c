/* The input is the records of a process's file of counts, which is read once half and once whole.
 */
#include "runtime/python/counts_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_label(void *owner, struct context *context, uint32_t index, uint32_t encoding,
                      struct cursor value)
{
    struct tally *tally = owner;
    target_labels_set_own(&tally->target_labels, context, cursor_over("key", 3), value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No larger than it says, so that the sanitizer sees a read past its end. */
    AUTO_FREE struct python_counts_header *header =
        calloc(1, PYTHON_COUNTS_FIRST_RECORD + size + 8);
    if (!header)
        return 0;
    memcpy((char *)header + PYTHON_COUNTS_FIRST_RECORD, data, size);
    struct tally tally = { .mode_values = 1 };
    struct runtime_host host = { .arguments = { (const char *[]){ "f:a", "f:b" }, 2 } };
    struct python_arguments arguments = { &host };
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    size_t frames_left = PYTHON_COUNTS_MAX_DEPTH + 64;
    struct python_counts_sink sink = { .tally = &tally,
                                       .value = 1,
                                       .codes = codes,
                                       .arguments = &arguments,
                                       .process = &(struct context){ 0 },
                                       .add_label = add_label,
                                       .owner = &tally,
                                       .frames_left = &frames_left };
    struct python_counts_file file = { header };
    file.end = PYTHON_COUNTS_FIRST_RECORD + size / 2;
    python_counts_file_take(&file, &sink);
    python_counts_file_free(&file);
    file = (struct python_counts_file){ header };
    file.end = PYTHON_COUNTS_FIRST_RECORD + size;
    python_counts_file_take(&file, &sink);
    python_counts_file_free(&file);
    python_arguments_free(&arguments);
    tally_clear(&tally, NULL);
    return 0;
}

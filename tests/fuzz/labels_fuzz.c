/* The input is a run of the labels that BPF sends, each after two bytes that give its size. */
#include <assert.h>

#include "abi/labels.h"
#include "base/text.h"
#include "tally/target_labels.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(target_labels_free) struct target_labels labels = { 0 };
    struct context context = { 0 };
    for (struct cursor in = cursor_over(data, size); in.left;)
        target_labels_add_part(&labels, &context, cursor_take(&in, cursor_u16(&in)));
    for (size_t i = 0; i < context.label_count; i++) {
        const char *key = context.labels[i].key, *value = context.labels[i].text;
        assert(text_is_clean(key, strlen(key)) && !label_key_of(key)->is_reserved);
        assert(text_is_clean(value, strlen(value)));
        assert(strlen(value) <= LABEL_MAX_VALUE_SIZE + strlen("…"));
    }
    return 0;
}

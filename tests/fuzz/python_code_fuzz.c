/* The input is a run of the pieces that BPF sends, each after a byte that gives its size. */
#include "runtime/python/code_objects.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(python_code_objects_freep) struct python_code_objects *codes = python_code_objects_new();
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct cursor in = cursor_over(data, size);
    while (in.left) {
        struct cursor piece = cursor_take(&in, cursor_u8(&in));
        python_code_objects_add_piece(codes, (uint64_t)cursor_u8(&in) << PYTHON_EPOCH_SHIFT, piece);
        struct python_step step = { cursor_u64(&piece), (int16_t)cursor_u16(&in) };
        uint32_t number;
        if (python_code_objects_number_frame(codes, &step, &number) == PYTHON_CODE_KNOWN)
            python_code_objects_add_frame(codes, number, profile);
    }
    return 0;
}

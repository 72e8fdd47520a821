/* The growable array. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t len, cap; \
    }

typedef VEC(uint32_t) vec_u32;
typedef VEC(uint64_t) vec_u64;
typedef VEC(const char *) vec_text;

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *cap, size_t wanted,
                                                size_t item_size);

/* Makes room for `extra` more items. Pointers into the vector do not survive growth. */
#define vec_reserve(vec, extra)                                                       \
    ((void)((!(vec)->items || (vec)->len + (extra) > (vec)->cap) &&                   \
            ((vec)->items = vec_grow((vec)->items, &(vec)->cap, (vec)->len + (extra), \
                                     sizeof(*(vec)->items)))))

#define vec_push(vec, ...)                               \
    ({                                                   \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
        vec_reserve(vec, 1);                             \
        (void)((vec)->items[(vec)->len++] = pushed_);    \
    })

#define vec_append(vec, source, count)                                                      \
    ({                                                                                      \
        size_t appended_ = (count);                                                         \
        vec_reserve(vec, appended_);                                                        \
        if (appended_)                                                                      \
            memcpy((vec)->items + (vec)->len, (source), appended_ * sizeof(*(vec)->items)); \
        (void)((vec)->len += appended_);                                                    \
    })

/* Sets the length. Items that this adds are zeroed. */
#define vec_resize(vec, length)                                                                   \
    ({                                                                                            \
        size_t wanted_ = (length);                                                                \
        if (wanted_ > (vec)->len) {                                                               \
            vec_reserve(vec, wanted_ - (vec)->len);                                               \
            memset((vec)->items + (vec)->len, 0, (wanted_ - (vec)->len) * sizeof(*(vec)->items)); \
        }                                                                                         \
        (void)((vec)->len = wanted_);                                                             \
    })

#define vec_drop_first(vec, count)                                                              \
    ({                                                                                          \
        size_t dropped_ = (count);                                                              \
        (vec)->len -= dropped_;                                                                 \
        if (dropped_)                                                                           \
            memmove((vec)->items, (vec)->items + dropped_, (vec)->len * sizeof(*(vec)->items)); \
    })

#define vec_sort(vec, compare) \
    ((vec)->len ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), (compare)) : (void)0)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator */
#define vec_for_each(item, vec) \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define vec_free(vec) (free((void *)(vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

/* For `AUTO(vec_release) VEC(T) name = { 0 };`: the items are a vector's first member. */
static inline void vec_release(void *vec)
{
    void *items;
    memcpy(&items, vec, sizeof(items));
    free(items);
}

/* The result of a qsort comparison of two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Reads the numbers that people type. Nothing may come before or after the number. */
#pragma once

#include <stdint.h>

#include "base/error.h"

int number_parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value,
                       struct error *err);
/* Reads digits with an optional fraction, and returns what follows them, or NULL if there are none.
 */
const char *number_scan_decimal(const char *text, double *value);
/* Seconds, or a number with one of ns, us, ms, s, m, h and d. Zero is allowed. */
int number_parse_duration(const char *text, int64_t *duration_ns, struct error *err);
/* Bytes, or a number with one of K, M, G and T, which are powers of 1024 and may end in B or iB. */
int number_parse_size(const char *text, uint64_t *size_bytes, struct error *err);

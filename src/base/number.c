/* Parses whole numbers, durations and sizes without help from the locale. */
#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <strings.h>

#include "base/vec.h"

int number_parse_whole(const char *text, uint64_t min, uint64_t max, uint64_t *value,
                       struct error *err)
{
    uint64_t result = 0;
    bool valid = *text != '\0';
    for (const char *digit = text; valid && *digit; digit++)
        valid = isdigit((unsigned char)*digit) && !__builtin_mul_overflow(result, 10, &result) &&
                !__builtin_add_overflow(result, *digit - '0', &result);
    if (!valid || result < min || result > max)
        return error_set(err, "'%s' is not valid; give a whole number from %" PRIu64 " to %" PRIu64,
                         text, min, max);
    *value = result;
    return 0;
}

const char *number_scan_decimal(const char *text, double *value)
{
    double digits = 0, divisor = 1;
    bool any = false;
    for (; isdigit((unsigned char)*text); text++, any = true)
        digits = digits * 10 + (*text - '0');
    if (*text == '.') {
        for (text++; isdigit((unsigned char)*text); text++, any = true) {
            if (divisor < 1e18) {
                digits = digits * 10 + (*text - '0');
                divisor *= 10;
            }
        }
    }
    *value = digits / divisor;
    return any ? text : NULL;
}

int number_parse_duration(const char *text, int64_t *duration_ns, struct error *err)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = { { "", 1e9 },  { "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },
                  { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 } };
    const double ten_years_ns = 3650 * 86400e9;
    double value;
    const char *suffix = number_scan_decimal(text, &value);
    for (size_t i = 0; suffix && i < ARRAY_LEN(units); i++) {
        if (strcmp(suffix, units[i].suffix) != 0)
            continue;
        if (value * units[i].ns > ten_years_ns)
            return error_set(err, "'%s' is too long; give at most 3650d", text);
        *duration_ns = __builtin_llround(value * units[i].ns);
        return 0;
    }
    return error_set(err, "'%s' is not a duration; write it like 10, 2.5, 500ms or 2m", text);
}

int number_parse_size(const char *text, uint64_t *size_bytes, struct error *err)
{
    static const char prefixes[] = "KMGT";
    double value;
    const char *suffix = number_scan_decimal(text, &value);
    const char *prefix =
        suffix && *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
    if (prefix) {
        value *= (double)(UINT64_C(1) << (10 * (prefix - prefixes + 1)));
        suffix += strcasecmp(suffix + 1, "iB") == 0 ? 2 : 1;
    }
    if (!suffix || (*suffix && strcasecmp(suffix, "B") != 0) || value > 0x1p60)
        return error_set(err, "'%s' is not a size; write it like 4096, 64K, 500M or 2G", text);
    *size_bytes = (uint64_t)value;
    return 0;
}

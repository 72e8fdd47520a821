/* Chooses a unit and a precision. */
#include "base/units.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

/* Three significant digits, or none after the point for a unit that does not divide. */
static struct amount with_unit(double value, const char *unit, bool divides)
{
    struct amount amount;
    double size = fabs(value);
    int decimals = !divides || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    snprintf(amount.text, sizeof(amount.text), "%.*f %s", decimals, value, unit);
    return amount;
}

struct amount units_duration(double ns)
{
    static const char *const names[] = { "ns", "us", "ms", "s" };
    double seconds = round(fabs(ns) / 1e9);
    if (seconds < 120) {
        size_t step = 0;
        for (; step + 1 < ARRAY_LEN(names) && fabs(ns) >= 999.5; step++)
            ns /= 1000;
        return with_unit(ns, ns == 0 ? "s" : names[step], step > 0);
    }
    struct amount amount;
    bool in_hours = seconds >= 3600;
    double minor = in_hours ? round(seconds / 60) : seconds;
    snprintf(amount.text, sizeof(amount.text), "%s%.0f%c %02.0f%c", ns < 0 ? "-" : "",
             floor(minor / 60), in_hours ? 'h' : 'm', fmod(minor, 60), in_hours ? 'm' : 's');
    return amount;
}

struct amount units_bytes(double bytes)
{
    static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    size_t step = 0;
    for (; step + 1 < ARRAY_LEN(names) && fabs(bytes) >= 1023.5; step++)
        bytes /= 1024;
    return with_unit(bytes, names[step], step > 0);
}

struct amount units_count(double count)
{
    struct amount amount = { 0 };
    if (!(fabs(count) < 1e24) || (fabs(count) < 999.5 && count != floor(count))) {
        snprintf(amount.text, sizeof(amount.text), "%.4g", count);
        return amount;
    }
    char digits[28];
    int length = snprintf(digits, sizeof(digits), "%.0f", fabs(count));
    char *next = amount.text;
    if (count < 0)
        *next++ = '-';
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return amount;
}

struct amount units_share(double part, double whole)
{
    double percent = whole != 0 && part != 0 ? 100 * part / whole : 0;
    struct amount amount = { "<0.1%" };
    if (percent <= 0 || percent >= 0.05)
        snprintf(amount.text, sizeof(amount.text), "%.1f%%", percent);
    return amount;
}

void units_add_fixed(struct buffer *out, int64_t value, unsigned decimals)
{
    char text[24];
    char *end = text + sizeof(text), *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; decimals; decimals--, rest /= 10)
        if (rest % 10 || first != end)
            *--first = (char)('0' + rest % 10);
    if (first != end)
        *--first = '.';
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        *--first = '-';
    buffer_add(out, first, (size_t)(end - first));
}

/* Chooses a unit and a precision. */
#include "base/units.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

const struct unit_ladder units_of_time = { 1000, { "ns", "us", "ms", "s" } };
const struct unit_ladder units_of_size = { 1024,
                                           { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" } };
const struct unit_ladder units_of_clock = { 60, { "s", "m", "h" } };

/* Three significant digits, or none after the point for the first unit, which does not divide. */
static struct amount climb(const struct unit_ladder *ladder, double value)
{
    size_t rung = 0;
    for (; ladder->names[rung + 1] && fabs(value) >= ladder->step - 0.5; rung++)
        value /= ladder->step;
    struct amount amount;
    int decimals = !rung || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(amount.text, sizeof(amount.text), "%.*f %s", decimals, value, ladder->names[rung]);
    return amount;
}

struct amount units_duration(double ns)
{
    if (ns == 0)
        return (struct amount){ "0 s" };
    double seconds = round(fabs(ns) / 1e9), step = units_of_clock.step;
    if (seconds < UNITS_CLOCK_FROM_SECONDS)
        return climb(&units_of_time, ns);
    struct amount amount;
    size_t rung = seconds >= step * step;
    double minor = rung ? round(seconds / step) : seconds;
    snprintf(amount.text, sizeof(amount.text), "%s%.0f%s %02.0f%s", ns < 0 ? "-" : "",
             floor(minor / step), units_of_clock.names[rung + 1], fmod(minor, step),
             units_of_clock.names[rung]);
    return amount;
}

struct amount units_bytes(double bytes)
{
    return climb(&units_of_size, bytes);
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

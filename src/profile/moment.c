/* Parses offsets, times ago, times of day and dates. */
#include "profile/moment.h"

#include <ctype.h>
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/scope.h"
#include "base/text.h"

/* Nanoseconds in 64 bits end in 2262. */
enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 2200,
};

static bool take_char(const char **text, const char *choices)
{
    if (!**text || !strchr(choices, **text))
        return false;
    ++*text;
    return true;
}

static bool take_number(const char **text, int min_digits, int max_digits, int max, int *value)
{
    int digits = 0;
    for (*value = 0; digits < max_digits && isdigit((unsigned char)**text); digits++)
        *value = *value * 10 + (*(*text)++ - '0');
    return digits >= min_digits && *value <= max;
}

static bool take_date(const char **text, struct tm *when)
{
    int year, month, day;
    if (!take_number(text, 4, 4, LAST_YEAR, &year) || year < FIRST_YEAR || !take_char(text, "-") ||
        !take_number(text, 2, 2, 12, &month) || !take_char(text, "-") ||
        !take_number(text, 2, 2, 31, &day))
        return false;
    *when = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
    timegm(when);
    return when->tm_mon == month - 1 && when->tm_mday == day;
}

static bool take_time_of_day(const char **text, struct tm *when, int64_t *fraction_ns)
{
    when->tm_sec = 0;
    if (!take_number(text, 1, 2, 23, &when->tm_hour) || !take_char(text, ":") ||
        !take_number(text, 2, 2, 59, &when->tm_min))
        return false;
    if (!take_char(text, ":"))
        return true;
    if (!take_number(text, 2, 2, 60, &when->tm_sec))
        return false;
    double fraction = 0;
    if (**text == '.')
        *text = number_scan_decimal(*text, &fraction);
    *fraction_ns = llround(fraction * NS_PER_SECOND);
    return *text != NULL;
}

static int64_t local_ns(struct tm when)
{
    when.tm_isdst = -1;
    return mktime(&when) * NS_PER_SECOND;
}

/* "Z", "+01:00", " UTC" or " UTC+01:00", as all that is left. An address turns a plus into a space.
 */
static bool parse_zone(const char *text, int *seconds_ahead)
{
    int hours = 0, minutes = 0;
    *seconds_ahead = 0;
    bool is_named = text_starts_with(text, " UTC");
    text += is_named ? strlen(" UTC") : 0;
    if (is_named ? !*text : take_char(&text, "Zz"))
        return !*text;
    int sign = *text == '-' ? -1 : 1;
    if (!take_char(&text, is_named ? "+- " : "+-") || !take_number(&text, 2, 2, 23, &hours))
        return false;
    take_char(&text, ":");
    if (!take_number(&text, 2, 2, 59, &minutes))
        return false;
    *seconds_ahead = sign * (hours * 3600 + minutes * 60);
    return !*text;
}

/* `seconds_ahead` is that of the time's zone, or NULL for local time. */
static int64_t unix_ns_of(struct tm when, const int *seconds_ahead)
{
    return seconds_ahead ? (timegm(&when) - *seconds_ahead) * NS_PER_SECOND : local_ns(when);
}

static bool parse_date(const char *text, int64_t *unix_ns)
{
    struct tm when;
    int64_t fraction_ns = 0;
    int zone;
    if (!take_date(&text, &when) ||
        (take_char(&text, "Tt ") && !take_time_of_day(&text, &when, &fraction_ns)) ||
        (*text && !parse_zone(text, &zone)))
        return false;
    *unix_ns = unix_ns_of(when, *text ? &zone : NULL) + fraction_ns;
    return true;
}

static bool parse_time_of_day(const char *text, int64_t now_unix_ns, int64_t near_unix_ns,
                              int64_t *unix_ns)
{
    time_t around = (near_unix_ns ? near_unix_ns : now_unix_ns) / NS_PER_SECOND;
    struct tm when;
    int64_t fraction_ns = 0;
    tzset();
    if (!localtime_r(&around, &when) || when.tm_year + 1900 < FIRST_YEAR ||
        when.tm_year + 1900 > LAST_YEAR || !take_time_of_day(&text, &when, &fraction_ns))
        return false;
    int zone;
    if (*text && (*text != ' ' || !parse_zone(text, &zone)))
        return false;
    /* In another zone it may be another day. */
    const int days_around = 2;
    when.tm_mday -= days_around;
    *unix_ns = unix_ns_of(when, *text ? &zone : NULL) + fraction_ns;
    for (int later = 0; later < 2 * days_around; later++) {
        when.tm_mday++;
        int64_t candidate = unix_ns_of(when, *text ? &zone : NULL) + fraction_ns;
        if (near_unix_ns ? llabs(candidate - near_unix_ns) < llabs(*unix_ns - near_unix_ns)
                         : candidate <= now_unix_ns)
            *unix_ns = candidate;
    }
    return true;
}

static bool parse_time_ago(const char *text, int64_t now_unix_ns, int64_t *unix_ns)
{
    struct error ignored;
    int64_t ago_ns = 0;
    if (strcmp(text, "now") != 0) {
        if (!text_ends_with(text, " ago"))
            return false;
        AUTO_FREE char *duration = alloc_printf("%.*s", (int)(strlen(text) - strlen(" ago")), text);
        if (number_parse_duration(duration, &ago_ns, &ignored) < 0)
            return false;
    }
    *unix_ns = now_unix_ns - ago_ns;
    return true;
}

int moment_parse(const char *text, int64_t now_unix_ns, int64_t near_unix_ns, struct moment *moment,
                 struct error *err)
{
    struct error ignored;
    moment->is_offset = number_parse_duration(text, &moment->ns, &ignored) == 0;
    if (moment->is_offset || parse_time_ago(text, now_unix_ns, &moment->ns) ||
        parse_date(text, &moment->ns) ||
        parse_time_of_day(text, now_unix_ns, near_unix_ns, &moment->ns))
        return 0;
    return error_set(
        err, "'%.100s' is not a time; write it like 2.5s, '10m ago', 14:05 or 2025-01-31T14:05:00Z",
        text);
}

bool moment_is_fixed(const char *text)
{
    int64_t unix_ns;
    return parse_date(text, &unix_ns);
}

static struct tm local_calendar(int64_t unix_ns)
{
    struct tm calendar = { 0 };
    time_t seconds = unix_ns / NS_PER_SECOND;
    tzset();
    localtime_r(&seconds, &calendar);
    return calendar;
}

int moment_zone_minutes(int64_t unix_ns)
{
    return (int)(local_calendar(unix_ns).tm_gmtoff / 60);
}

void moment_spell(int64_t unix_ns, struct buffer *out)
{
    char clock[40];
    struct tm calendar = local_calendar(unix_ns);
    strftime(clock, sizeof(clock), "%F %T UTC", &calendar);
    buffer_add_text(out, clock);
    int minutes = (int)(calendar.tm_gmtoff / 60);
    if (minutes)
        buffer_printf(out, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                      abs(minutes) % 60);
}

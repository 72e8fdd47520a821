/* What is known of a label by its key. The rows are in label_keys.def. */
#pragma once

#include <stdbool.h>

#define LABEL_KEY(constant, ...) extern const char constant[];
#include "profile/label_keys.def"
#undef LABEL_KEY

struct label_key {
    const char *name;
    bool is_recorded; /* recordings set it, so --where accepts it even where one lacks it */
    bool is_reserved; /* --label refuses it; for a new key, that would break a released command */
    bool is_open;     /* a program may set it as one of its own */
    bool is_numeric;  /* text that spells a number above 0 is taken as that number */
    bool has_many_values;    /* too many for a collector, which keeps a series for each */
    bool is_dispensable;     /* a sum gives it up first, to bound its memory */
    bool differs_each_time;  /* between any two recordings, so a comparison cannot filter by it */
    bool leads;              /* the page offers its filter before the others */
    bool varies_within_span; /* choosing by it keeps a part of every span, so all still count */
    bool is_detail;          /* a brief recording lacks it; see mode/modes.h */
    const char *busy_value;  /* a sample with another value is waiting; or NULL */
};

/* Ends with a row that has no name. */
extern const struct label_key label_keys[];

/* The key's row. Any other key, such as a user's own, gets one that is all zero. */
const struct label_key *label_key_of(const char *name);

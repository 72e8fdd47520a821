/* Builds the table of label keys. */
#include "profile/label_key.h"

#include <string.h>

#define LABEL_KEY(constant, key, ...) const char constant[] = key;
#include "profile/label_keys.def"
#undef LABEL_KEY

const struct label_key label_keys[] = {
#define LABEL_KEY(constant, key, ...) { .name = (constant), __VA_ARGS__ },
#include "profile/label_keys.def"
#undef LABEL_KEY
    { 0 },
};

const struct label_key *label_key_of(const char *name)
{
    const struct label_key *key = label_keys;
    while (key->name && strcmp(key->name, name) != 0)
        key++;
    return key;
}

/* What becomes of each number in count_fields.def when profiles are summed or split. */
#pragma once

enum count_rule {
    COUNT_DIVIDED,   /* a sum adds it up, and a part gets its share */
    COUNT_UNDIVIDED, /* a sum adds it up, and every part gets all of it */
    COUNT_LARGEST,   /* a sum takes the largest, and every part gets all of it */
};

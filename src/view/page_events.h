/* Gives the page a profile's spans, markers and levels, as page/events.js reads them. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

void page_events_add_json(const struct profile *profile, const struct events *events,
                          struct json *json);

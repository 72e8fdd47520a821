/* Sums the direction that is not shown. */
#include "cli/network_advice.h"

#include "base/units.h"
#include "cli/message.h"

void network_advice_print(const struct profile *profile, const char *shown)
{
    int sent = profile_find_metric(profile, "sent");
    int received = profile_find_metric(profile, "received");
    int metric = shown ? profile_find_metric(profile, shown) : (int)profile->default_metric;
    if (sent < 0 || received < 0 || (metric != sent && metric != received))
        return;
    double bytes = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        bytes += (double)profile_values(profile, id)[metric == sent ? received : sent];
    const char *other = metric == sent ? "received" : "sent";
    if (bytes > 0)
        message_print("%s were %s too; to see where, use --metric %s", units_bytes(bytes).text,
                      other, other);
}

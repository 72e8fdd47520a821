/* Turns any loss of samples or records into notices. */
#include "record/advice.h"

#include "base/alloc.h"
#include "base/units.h"
#include "record/cut_advice.h"

void advice_add_notices(const struct tally *tally, uint64_t ring_bytes, struct profile *profile)
{
    const struct account *account = &profile->account;
    if (is_much(account->lost, account_taken(account))) {
        AUTO_FREE char *text =
            alloc_printf("%s of the samples were lost because a ring of %s filled before hotwalk "
                         "could read it; raise --ring-size, lower -F, or give hotwalk more CPU",
                         units_share((double)account->lost, (double)account_taken(account)).text,
                         units_bytes((double)ring_bytes).text);
        profile_add_notice(profile, text);
    }
    if (account->lost_mapping_records) {
        AUTO_FREE char *text =
            alloc_printf("%s records of new processes and mappings were lost, so short processes "
                         "may lack names; give hotwalk more CPU, as with 'nice -n -10'",
                         units_count((double)account->lost_mapping_records).text);
        profile_add_notice(profile, text);
    }
    cut_advice_add_notices(tally, profile);
}

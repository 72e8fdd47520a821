/* Tests each kind of event against the conditions. */
#include "profile/event_selection.h"

#include "profile/event_copy.h"
#include "profile/spans.h"

struct choice {
    const struct selection *selection;
    struct map sampled_spans; /* by number: the single spans that have a chosen sample */
    bool samples_summed_spans;
};

static void choice_free(struct choice *choice)
{
    map_free(&choice->sampled_spans);
}

static void find_sampled_spans(struct choice *choice)
{
    const struct selection *selection = choice->selection;
    const struct profile *profile = selection->profile;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        if (!selection->admits_labels.items[labels] || !profile_label(profile, labels, LABEL_SPAN))
            continue;
        uint64_t number = spans_number_of(profile, labels);
        if (map_find(&selection->spans, number))
            map_insert(&choice->sampled_spans, number, NULL);
        else
            choice->samples_summed_spans = true;
    }
}

/* A level is of a whole process, so it stays whatever part of the process is chosen. */
static enum answer judge(const struct selection *selection, const struct event_ref *event)
{
    enum answer answer = ANSWER_MET;
    vec_for_each(condition, &selection->conditions) {
        enum answer own = selection_judge(selection, condition, event->labels, event->span_number);
        if (own == ANSWER_FAILED)
            return own;
        if (own == ANSWER_NO_LABEL && event->kind != EVENT_LEVEL &&
            !label_key_of(condition->key)->varies_within_span)
            answer = own;
    }
    return answer;
}

static uint32_t relabel(struct copier *copier, const struct event_ref *event, const void *context)
{
    const struct choice *choice = context;
    enum answer answer = judge(choice->selection, event);
    if (answer != ANSWER_MET) {
        bool is_sampled = map_find(&choice->sampled_spans, event->span_number);
        copier->to->events.are_counts_uncertain |=
            is_sampled || (event->kind == EVENT_SPAN_SUM && answer == ANSWER_NO_LABEL &&
                           choice->samples_summed_spans);
        if (!is_sampled)
            return EVENT_LEFT_OUT;
    }
    return selection_copy_labels(choice->selection, copier, event->labels, event->span_number);
}

void selection_copy_events(const struct selection *selection, struct copier *copier)
{
    AUTO(choice_free) struct choice choice = { selection };
    if (selection->conditions.len && events_has_spans(&selection->profile->events))
        find_sampled_spans(&choice);
    copier_events(copier, &(struct event_copy){
                              .cuts_time = selection->cuts_time,
                              .from_ns = selection->from_ns,
                              .to_ns = selection->to_ns,
                              .shift_ns = -selection->from_ns,
                              .relabel = relabel,
                              .context = &choice,
                          });
}

#include "lockprof/fleet/stall_entries.h"

#include "lockprof/analysis/stall_list.h"
#include "lockprof/profile/observation_tables.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/stalls.h"

enum {
    STALLS_PER_BATCH = 32
};

/* The holder's key or 0; the victims and their wait; both pids and trace ids; state, call, file. */
#define DETAILS "(tuxiissuss)"

static uint64_t hash_of(struct batch_names *names, uint32_t lock, const struct stall_party *party)
{
    return batch_names_key(names, &(struct row_key){lock, party->stack, .thread = party->thread,
                                                    .labels = party->labels});
}

static int longest_first(const void *left, const void *right)
{
    const struct profile_stall *a = *(void *const *)left, *b = *(void *const *)right;
    return ORDER_OF(b->span.duration_ns, a->span.duration_ns);
}

void stall_entries_put(struct nested *exemplars, struct batch_names *names)
{
    struct stall_list list = stall_list_of(names->batch->profile);
    g_ptr_array_sort(list.stalls, longest_first);
    for (guint i = 0; i < MIN(list.stalls->len, STALLS_PER_BATCH); i++, exemplars->length++) {
        const struct profile_stall *stall = stall_of_list(&list, i);
        g_autoptr(GVariant) details = g_variant_ref_sink(g_variant_new(
            DETAILS, stall->holder.thread ? hash_of(names, stall->lock, &stall->holder) : 0,
            stall->waiters, stall->wait_ns, stall->victim.pid, stall->holder.pid,
            stall->victim.trace_id, stall->holder.trace_id, stall->state, stall->call,
            stall->file));
        g_autofree char *text = g_variant_print(details, FALSE);
        put_hash(exemplars->columns[0], hash_of(names, stall->lock, &stall->victim));
        put_integer(exemplars->columns[1], stall->span.start_ns);
        put_integer(exemplars->columns[2], -stall->span.duration_ns);
        put_string(exemplars->columns[3], text);
    }
    stall_list_clear(&list);
}

static void name_party(struct profile *profile, struct stall_party *party, struct row_key key)
{
    *party = (struct stall_party){key.thread, key.stack, key.labels, party->pid,
                                  profile_intern_string(profile, party->trace_id)};
}

void stall_entries_add(struct profile *profile, struct name_lookup *lookup, struct reader *row)
{
    struct profile_stall stall = profile_blank_stall(profile);
    uint64_t victim_hash = take_hash(row), holder_hash;
    stall.span.start_ns = take_integer(row);
    int64_t negative_ns = take_integer(row);
    g_autofree char *text = take_string(row);
    g_autoptr(GVariant) details = g_variant_parse(G_VARIANT_TYPE(DETAILS), text, NULL, NULL, NULL);
    if (!details || stall.span.start_ns < 0 || negative_ns >= 0 || negative_ns == INT64_MIN)
        return;
    g_variant_get(details, "(tuxii&s&su&s&s)", &holder_hash, &stall.waiters, &stall.wait_ns,
                  &stall.victim.pid, &stall.holder.pid, &stall.victim.trace_id,
                  &stall.holder.trace_id, &stall.state, &stall.call, &stall.file);
    struct row_key victim = name_lookup_key(lookup, victim_hash);
    stall.span.duration_ns = -negative_ns;
    stall.lock = victim.lock;
    name_party(profile, &stall.victim, victim);
    name_party(profile, &stall.holder,
               holder_hash ? name_lookup_key(lookup, holder_hash) : (struct row_key){0});
    stall.lanes[0] = (struct stall_lane){victim.thread, stall.victim.pid, stall.span.duration_ns};
    stall.state = stall.state < THREAD_STATE_COUNT ? stall.state : STATE_UNEXPLAINED;
    stall.call = profile_intern_string(profile, stall.call);
    stall.file = profile_intern_string(profile, stall.file);
    g_array_append_val(profile->stalls, stall);
}

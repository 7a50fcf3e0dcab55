#include "lockprof/fleet/extras.h"

#include "lockprof/fleet/tables.h"
#include "lockprof/profile/observation.h"

#include <inttypes.h>

G_STATIC_ASSERT((int)METRIC_COUNT <= EXTRA_TIME &&
                EXTRA_TIME + THREAD_STATE_COUNT <= EXTRA_TIME_ON_LOCK &&
                EXTRA_FITTED + FITTED_METRICS <= EXTRA_CANCELLED);

static uint64_t hash_of_cause(struct batch_names *names, const struct cause_key *cause)
{
    uint64_t hash = 0;
    for (uint32_t i = cause->length; i-- > 0;) {
        g_autofree char *remark =
            g_strdup_printf(CAUSE_REMARK "%" PRIx64 " %s%s%s", hash, cause->call,
                            cause->file[0] ? FILE_REMARK : "", cause->file);
        struct row_key key = {.lock = cause->links[i].lock, .stack = cause->links[i].stack};
        hash = batch_names_remarked_key(names, &key, remark);
    }
    return hash;
}

static void list_lock(GArray *entries, struct batch_names *names, uint32_t index)
{
    const struct profile_lock *lock = profile_lock_at(names->batch->profile, index);
    uint64_t hash = batch_names_key(names, &(struct row_key){.lock = index});
    for (unsigned i = 0; i < FITTED_METRICS; i++) {
        struct extra pair[] = {
            {hash, EXTRA_FITTED + i, {.variance = lock->fittings[i].variance}},
            {hash, EXTRA_CANCELLED + i, {.variance = lock->fittings[i].cancelled}}};
        g_array_append_vals(entries, pair, G_N_ELEMENTS(pair));
    }
    struct extra shared = {hash, EXTRA_IS_SHARED, {.value = lock->is_shared}};
    g_array_append_val(entries, shared);
}

GArray *extras_of(struct batch_names *names)
{
    const struct profile *profile = names->batch->profile;
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct extra));
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        struct row_key key = {.lock = time->key.lock, .thread = time->key.thread};
        struct extra entry = {batch_names_remarked_key(names, &key, NULL),
                              time->key.state +
                                  (key.lock == NO_LOCK ? EXTRA_TIME : EXTRA_TIME_ON_LOCK),
                              time->time_ns};
        g_array_append_val(entries, entry);
    }
    for (guint i = 0; i < profile->observation->causes->len; i++) {
        const struct profile_cause *cause = profile_cause_at(profile, i);
        struct extra entry = {hash_of_cause(names, &cause->key), EXTRA_CAUSE + cause->key.state,
                              cause->wait_ns};
        g_array_append_val(entries, entry);
    }
    for (uint32_t i = 0; i < profile->locks->len; i++)
        list_lock(entries, names, i);
    for (unsigned bit = 0; bit < GAP_BITS; bit++) {
        if (!(profile->gaps >> bit & 1))
            continue;
        struct extra gap = {
            batch_names_remarked_key(names, &(struct row_key){.lock = NO_LOCK}, NULL),
            EXTRA_GAP + bit,
            {.value = 1}};
        g_array_append_val(entries, gap);
    }
    return entries;
}

static void add_cause(struct profile *profile, struct name_lookup *lookup,
                      const struct extra *entry)
{
    struct cause_key cause = {.state = (uint32_t)(entry->metric - EXTRA_CAUSE)};
    uint64_t hash = entry->key_hash;
    do {
        struct row_key key = name_lookup_key(lookup, hash);
        cause.links[cause.length++] = (struct cause_link){key.lock, key.stack};
        g_autofree char *remark = name_lookup_remark(lookup, hash, CAUSE_REMARK);
        char *call;
        hash = g_ascii_strtoull(remark, &call, 16);
        char *file = strstr(call, FILE_REMARK);
        cause.file = profile_intern_string(profile, file ? file + strlen(FILE_REMARK) : NULL);
        if (file)
            *file = '\0';
        cause.call = profile_intern_string(profile, call + (*call == ' '));
    } while (hash != 0 && cause.length < CAUSE_MAX_LINKS);
    profile_add_cause(profile, &cause, entry->figure);
}

static bool is_among(const struct extra *entry, uint64_t first, uint64_t count)
{
    return entry->metric >= first && entry->metric < first + count;
}

static struct profile_lock *lock_of(struct profile *profile, struct name_lookup *lookup,
                                    const struct extra *entry)
{
    uint32_t index = name_lookup_key(lookup, entry->key_hash).lock;
    return profile_lock_at(profile, index);
}

void extras_add(struct profile *profile, struct name_lookup *lookup, const struct extra *entry)
{
    bool has_lock = is_among(entry, EXTRA_TIME_ON_LOCK, THREAD_STATE_COUNT);
    if (has_lock || is_among(entry, EXTRA_TIME, THREAD_STATE_COUNT)) {
        struct state_key key = {
            name_lookup_thread(lookup, entry->key_hash),
            (uint32_t)entry->metric - (has_lock ? EXTRA_TIME_ON_LOCK : EXTRA_TIME),
            has_lock ? name_lookup_key(lookup, entry->key_hash).lock : NO_LOCK, 0};
        profile_add_state_time(profile, key, entry->figure);
    } else if (is_among(entry, EXTRA_CAUSE, THREAD_STATE_COUNT)) {
        add_cause(profile, lookup, entry);
    } else if (is_among(entry, EXTRA_FITTED, FITTED_METRICS)) {
        lock_of(profile, lookup, entry)->fittings[entry->metric - EXTRA_FITTED].variance +=
            entry->figure.variance;
    } else if (is_among(entry, EXTRA_CANCELLED, FITTED_METRICS)) {
        lock_of(profile, lookup, entry)->fittings[entry->metric - EXTRA_CANCELLED].cancelled +=
            entry->figure.variance;
    } else if (entry->metric == EXTRA_IS_SHARED) {
        lock_of(profile, lookup, entry)->is_shared = true;
    } else if (is_among(entry, EXTRA_GAP, GAP_BITS)) {
        profile->gaps |= 1U << (entry->metric - EXTRA_GAP);
    }
}

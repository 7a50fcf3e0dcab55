#include "lockprof/analysis/roots.h"

#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/known_names.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"

/* Knows, for each lock that is asked about, the functions that have taken or released it. */
struct finder {
    const struct summary *summary;
    GHashTable *takers;
};

struct root_key {
    const char *function;
    uint64_t lock;
};

struct root_sum {
    struct root_key key;
    const struct profile_frame *holder;
    GArray *causes; /* most wait first */
};

static void add_taker(GHashTable *functions, const struct profile_frame *site)
{
    if (frame_is_real_work(site))
        g_hash_table_add(functions, (void *)site->function);
}

static GHashTable *takers_of(struct finder *finder, uint32_t lock)
{
    GHashTable *functions = g_hash_table_lookup(finder->takers, GUINT_TO_POINTER(lock));
    if (functions)
        return functions;
    functions = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(finder->takers, GUINT_TO_POINTER(lock), functions);
    const struct profile *profile = finder->summary->profile;
    g_autoptr(GArray) waiters = summary_rank(finder->summary, lock, BY_SITE, METRIC_WAIT_NS);
    for (guint i = 0; i < waiters->len; i++) {
        add_taker(functions, stack_shown_site(profile, group_at(waiters, i)->key.stack));
        /* For a lock of glibc's, the site is in glibc. */
        if (profile_lock_at(profile, lock)->kind == LOCK_GLIBC)
            add_taker(functions, stack_program_frame(profile, group_at(waiters, i)->key.stack));
    }
    g_autoptr(GArray) holders = summary_rank(finder->summary, lock, BY_STACK, METRIC_BLAME_NS);
    for (guint i = 0; i < holders->len; i++) {
        const struct row_key *key = &group_at(holders, i)->key;
        add_taker(functions, stack_site(profile, key->acquired_at));
        /* The observer sees a holder anywhere inside its hold; the shim, at the release. */
        if (!(key->traits & TRAIT_OBSERVED))
            add_taker(functions, stack_shown_site(profile, key->stack));
    }
    return functions;
}

static const struct profile_frame *find_holding_frame(struct finder *finder, struct cause_link link)
{
    const struct profile *profile = finder->summary->profile;
    const struct profile_stack *stack = profile_stack_at(profile, link.stack);
    if (stack->depth == 0 || stack_is_marker(profile, link.stack))
        return NULL;
    GHashTable *takers = takers_of(finder, link.lock);
    for (uint32_t depth = stack->depth; depth-- > 0;) {
        const struct profile_frame *frame = profile_frame_at(profile, stack->frames[depth]);
        if (g_hash_table_contains(takers, frame->function))
            return frame;
    }
    /* The C library's function in which it was met holds nothing. */
    const struct profile_frame *site = stack_shown_site(profile, link.stack);
    uint32_t depth = stack_shown_depth(profile, link.stack);
    while (depth > 1 &&
           (known_value(KNOWN_SYSTEM_MODULE, "", site->module) || frame_is_unnamed(site)))
        site = stack_frame_at(profile, link.stack, --depth);
    return stack_program_frame(profile, link.stack)
               ?: depth > 1 && !frame_is_marker(site) ? site
                                                      : stack_shown_site(profile, link.stack);
}

static struct finder finder_new(const struct summary *summary)
{
    return (struct finder){
        summary, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
}

const struct profile_frame *holding_frame(const struct summary *summary, struct cause_link link)
{
    struct finder finder = finder_new(summary);
    const struct profile_frame *frame = find_holding_frame(&finder, link);
    g_hash_table_unref(finder.takers);
    return frame;
}

static int heaviest_activity_first(const void *left, const void *right)
{
    const struct activity *a = left, *b = right;
    return ORDER_OF(b->wait_ns, a->wait_ns);
}

static void add_activity(GArray *activities, const struct profile_cause *cause)
{
    for (guint i = 0; i < activities->len; i++) {
        struct activity *known = &g_array_index(activities, struct activity, i);
        if (known->state == cause->key.state && known->call == cause->key.call) {
            add_to(&known->wait_ns, cause->wait_ns.value);
            add_to(&known->file_ns, known->file == cause->key.file ? cause->wait_ns.value : 0);
            return;
        }
    }
    struct activity activity = {cause->key.state, cause->key.call, cause->wait_ns.value,
                                cause->key.file, cause->wait_ns.value};
    g_array_append_val(activities, activity);
}

static struct root sum_up(const struct profile *profile, const struct root_sum *sum)
{
    struct root root = {(uint32_t)sum->key.lock, sum->holder,
                        .heaviest = *cause_at(sum->causes, 0)};
    g_autoptr(GArray) activities = g_array_new(FALSE, FALSE, sizeof(struct activity));
    for (guint i = 0; i < sum->causes->len; i++) {
        estimate_add(&root.wait_ns, cause_at(sum->causes, i)->wait_ns);
        add_activity(activities, cause_at(sum->causes, i));
    }
    g_array_sort(activities, heaviest_activity_first);
    for (guint i = 0; i < MIN(activities->len, ROOT_ACTIVITIES); i++) {
        struct activity activity = g_array_index(activities, struct activity, i);
        if ((double)activity.file_ns <= MOST * (double)activity.wait_ns)
            activity.file = "";
        if (i == 0 || (double)activity.wait_ns >= NOTABLE_CAUSE_SHARE * (double)root.wait_ns.value)
            root.activities[root.activity_count++] = activity;
    }
    /* A holder that was seen to run or to be queued is known by that, even without its stack. */
    const char *marker = stack_leaf_name(profile, cause_root(&root.heaviest)->stack);
    root.is_known = root.holder || (strcmp(marker, NAME_WAKE_UP) != 0 &&
                                    root.activities[0].state != STATE_WAITING);
    return root;
}

static int most_wait_first(const void *left, const void *right)
{
    const struct root *a = left, *b = right;
    return ORDER_OF(b->wait_ns.value, a->wait_ns.value);
}

GArray *roots_of(const struct summary *summary, uint32_t lock)
{
    g_autoptr(GArray) causes = causes_of(summary, lock);
    g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(struct root_sum));
    struct finder finder = finder_new(summary);
    struct index index = {0};
    for (guint i = 0; i < causes->len; i++) {
        const struct cause_link *end = cause_root(cause_at(causes, i));
        const struct profile_frame *holder = find_holding_frame(&finder, *end);
        struct root_key key = {
            holder ? holder->function : stack_leaf_name(summary->profile, end->stack), end->lock};
        struct root_sum *sum = index_entry(&index, sums, &key, sizeof key);
        sum->holder = sum->holder ?: holder;
        sum->causes = sum->causes ?: g_array_new(FALSE, FALSE, sizeof(struct profile_cause));
        g_array_append_vals(sum->causes, cause_at(causes, i), 1);
    }
    index_clear(&index);
    g_hash_table_unref(finder.takers);
    GArray *roots = g_array_sized_new(FALSE, FALSE, sizeof(struct root), sums->len);
    for (guint i = 0; i < sums->len; i++) {
        const struct root_sum *sum = &g_array_index(sums, struct root_sum, i);
        struct root root = sum_up(summary->profile, sum);
        g_array_append_val(roots, root);
        g_array_unref(sum->causes);
    }
    g_array_sort(roots, most_wait_first);
    return roots;
}

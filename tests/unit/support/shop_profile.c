#include "tests/unit/support/shop_profile.h"

#include "lockprof/profile/merge.h"
#include "lockprof/profile/single_waits.h"

#define MS INT64_C(1000000)

uint32_t stack_from_text(struct profile *profile, const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, ";", -1);
    uint32_t frames[16], depth = 0;
    for (; names[depth]; depth++) {
        char *colon = strrchr(names[depth], ':');
        struct profile_frame frame = {names[depth], "src/shop.c", "shop", 0};
        if (colon && g_ascii_isdigit(colon[1])) {
            frame.line = (uint32_t)strtoul(colon + 1, NULL, 10);
            *colon = '\0';
        }
        frames[depth] = profile_intern_frame(profile, &frame);
    }
    return profile_intern_stack(profile, frames, depth);
}

static struct row_key key_of(struct profile *profile, uint32_t lock, const char *stack,
                             uint32_t thread, uint32_t labels)
{
    return (struct row_key){
        .lock = lock, .stack = stack_from_text(profile, stack), .thread = thread, .labels = labels};
}

/* Each amount has a standard error of a tenth. */
static void put(struct profile *profile, struct row_key key, enum metric metric, int64_t value)
{
    profile_row_for(profile, &key)->metrics[metric] =
        (struct estimate){value, (double)value * (double)value / 100};
}

static void put_wait(struct profile *profile, struct row_key key, int64_t count, int64_t wait_ns)
{
    put(profile, key, METRIC_CONTENTIONS, count);
    put(profile, key, METRIC_WAIT_NS, wait_ns);
    struct histogram *histogram = &profile_lock_at(profile, key.lock)->wait;
    histogram_add(histogram, histogram_bucket((uint64_t)(wait_ns / count)), count);
    histogram->longest_ns = MAX(histogram->longest_ns, wait_ns / count);
}

static void add_cart(struct profile *profile, uint32_t lock, uint32_t checkout, uint32_t browse)
{
    struct row_key slow =
        key_of(profile, lock, "main:9;serve:20;add_item:31;std::mutex::lock():100", 1, checkout);
    put_wait(profile, slow, 100, 600 * MS);
    put(profile, slow, METRIC_TIMEOUTS, 3);
    put(profile, slow, METRIC_FAILED_TRIES, 7);
    put_wait(profile,
             key_of(profile, lock, "main:9;serve:20;add_item:35;std::mutex::lock():100", 2, browse),
             100, 100 * MS);
    put_wait(profile, key_of(profile, lock, "main:9;serve:22;count_items:44", 2, browse), 300,
             300 * MS);

    struct row_key holder =
        key_of(profile, lock, "main:11;reprice:58;std::mutex::unlock():118", 3, checkout);
    holder.acquired_at = stack_from_text(profile, "reprice:51;std::mutex::lock():100");
    put(profile, holder, METRIC_BLAME_NS, 900 * MS);
    put(profile, holder, METRIC_HOLD_NS, 500 * MS);
    put(profile, holder, METRIC_ACQUISITIONS, 5000);
    put(profile,
        (struct row_key){.lock = lock, .stack = profile_intern_marker(profile, NAME_WAKE_UP)},
        METRIC_BLAME_NS, 100 * MS);

    struct profile_lock *cart = profile_lock_at(profile, lock);
    histogram_add(&cart->hold, histogram_bucket(MS / 10), 5000);
    cart->hold.longest_ns = MS / 10;
    cart->instances = 4;
    cart->hottest_instance = 0x7f0012345678;
    cart->hottest_wait_ns = 750 * MS;
    cart->measured_blame_ns = 980 * MS;
    cart->samples = 60;
    cart->has_exact = true;
    cart->exact_contentions = 510;
    cart->exact_wait_ns = 1020 * MS;

    struct profile_wait slowest = {.key = slow,
                                   .span = {SHOP_START_NS + MS, 6 * MS},
                                   .trace_id = profile_intern_string(profile, "4bf92f35"),
                                   .owner = 3};
    g_array_append_val(profile->exemplars, slowest);
}

static void add_stock(struct profile *profile, uint32_t lock)
{
    struct row_key reader = key_of(profile, lock, "main:9;serve:24;in_stock:70", 1, 0);
    struct row_key writer = key_of(profile, lock, "main:12;restock:80", 3, 0);
    reader.mode = MODE_READ;
    writer.mode = MODE_WRITE;
    put_wait(profile, reader, 40, 80 * MS);
    put_wait(profile, writer, 5, 20 * MS);
    profile_lock_at(profile, lock)->samples = 20;
}

static void add_live_wait(struct profile *profile, struct row_key key, int64_t wait_ns,
                          uint32_t owner)
{
    struct profile_wait wait = {.key = key,
                                .span = {SHOP_START_NS + 2 * SECOND_NS - wait_ns, wait_ns},
                                .trace_id = profile_intern_string(profile, ""),
                                .owner = owner};
    g_array_append_val(profile->live_waits, wait);
}

static void add_timeline(struct profile *profile, uint32_t lock)
{
    for (int i = 0; i < 2; i++) {
        struct span span = {SHOP_START_NS + i * SECOND_NS, SECOND_NS};
        struct profile_tick tick = {span, SECOND_NS, (i ? 5 : 15) * MS, i ? 2 : 4};
        struct profile_lock_tick lock_tick = {span, lock, (i ? 800 : 200) * MS, i ? 20 : 40};
        profile_add_span(profile, span);
        g_array_append_val(profile->ticks, tick);
        g_array_append_val(profile->lock_ticks, lock_tick);
    }
    profile->cost = (struct profile_cost){1900 * MS, 2000 * MS, 20 * MS, 2 * MS, 100, 1};
}

struct profile *shop_profile(void)
{
    struct profile *profile = profile_new();
    profile->sampler = profile_intern_string(profile, "hybrid");
    profile->target_overhead_pct = 1.5;
    profile->used_locks = true;
    profile_add_command(profile, "./shop --port 80");
    profile_add_note(profile, "libpay.so has no symbols.");
    profile_intern_thread(profile, "web-1", 101);
    profile_intern_thread(profile, "web-2", 102);
    profile_intern_thread(profile, "batch", 103);
    const struct profile_label checkout[] = {{"query", "checkout"}, {"thread", "mine"}};
    uint32_t labels = profile_intern_labels(profile, checkout, 2);
    uint32_t browse = profile_intern_labels(profile, &(struct profile_label){"query", "browse"}, 1);

    uint32_t cart = profile_intern_lock(profile, "carts[3].mutex", LOCK_MUTEX);
    uint32_t stock = profile_intern_lock(profile, "stock", LOCK_RWLOCK);
    uint32_t jobs = profile_intern_lock(profile, "jobs.ready", LOCK_CONDITION);
    add_cart(profile, cart, labels, browse);
    add_stock(profile, stock);
    struct row_key sleeper = key_of(profile, jobs, "main:13;next_job:90", 3, 0);
    put(profile, sleeper, METRIC_IDLE_WAITS, 9);
    put(profile, sleeper, METRIC_IDLE_NS, 1500 * MS);
    profile_lock_at(profile, jobs)->samples = 20;

    add_live_wait(profile, key_of(profile, cart, "main:9;serve:22;count_items:44", 2, 0), 700 * MS,
                  3);
    add_live_wait(profile, key_of(profile, cart, "main:9;serve:20;add_item:31", 1, 0), 500 * MS, 3);
    add_live_wait(profile, key_of(profile, stock, "main:12;restock:80", 3, 0), 400 * MS, 1);
    add_timeline(profile, cart);
    profile_sort_waits(profile);
    return profile;
}

#include "shim/contract/settings_keys.h"

#include "shim/contract/segment.h"

#include <string.h>

#define SECOND_NS 1e9
#define DAY_NS (86400 * SECOND_NS)
#define TINY 1e-6
#define KEY_NAME_MAX 32

#define AT(field) offsetof(struct settings, field)
#define SAMPLER(field) AT(tunables.sampler.field)

static const char *clock_name(uint32_t choice)
{
    static const char names[][10] = {"auto", "monotonic", "coarse"};
    return choice <= CLOCK_CHOICE_COARSE ? names[choice] : NULL;
}

static const char *observe_name(uint32_t choice)
{
    static const char names[][5] = {"auto", "on", "off"};
    return choice <= OBSERVE_OFF ? names[choice] : NULL;
}

static const char *kernel_name(uint32_t choice)
{
    static const char names[][8] = {"auto", "patched", "faulty"};
    return choice <= KERNEL_FAULTY ? names[choice] : NULL;
}

const struct settings_key settings_keys[] = {
    {"enabled", SETTING_SWITCH, AT(tunables.enabled), 0, 1, "whether to profile at all", NULL},
    {"sampler", SETTING_CHOICE, SAMPLER(policy), 0, LOCKPROF_POLICY_COUNT - 1,
     "the policy that picks which events to capture", lockprof_policy_name},
    {"target_overhead", SETTING_PERCENT, SAMPLER(target_pct), TINY, 100,
     "the share of the process's CPU time that profiling may cost", NULL},
    {"contention_threshold", SETTING_DURATION, SAMPLER(threshold_ns), 1, DAY_NS,
     "a lock is hot above this average wait, and warm above a tenth of it", NULL},
    {"exact_counters", SETTING_SWITCH, AT(tunables.exact_counters), 0, 1,
     "also count and time every contention, to check the estimates", NULL},
    {"idle_waits", SETTING_SWITCH, AT(tunables.idle_waits), 0, 1,
     "also record waits at barriers; other sleeps are always recorded", NULL},
    {"max_frames", SETTING_COUNT, AT(tunables.max_frames), 1, SEGMENT_MAX_FRAMES,
     "the most frames kept of a stack", NULL},
    {"base_rate", SETTING_PERCENT, SAMPLER(base_rate_pct), TINY, 100,
     "fixed's rate, contention's lowest, and overhead's first", NULL},
    {"min_rate", SETTING_PERCENT, SAMPLER(min_rate_pct), TINY, 100, "overhead's lowest rate", NULL},
    {"max_rate", SETTING_PERCENT, SAMPLER(max_rate_pct), TINY, 100, "overhead's highest rate",
     NULL},
    {"alpha", SETTING_NUMBER, SAMPLER(alpha), TINY, 1,
     "the weight of a new wait in a lock's average wait", NULL},
    {"decay", SETTING_NUMBER, SAMPLER(decay), 0, 1,
     "what that average is multiplied by every decay_operations", NULL},
    {"decay_operations", SETTING_NUMBER, SAMPLER(decay_operations), 1, 1e9,
     "operations on a lock between two decays", NULL},
    {"warmup_events", SETTING_NUMBER, SAMPLER(warmup_events), 0, 1e9,
     "how many of a lock's first contentions are always captured", NULL},
    {"warm_factor", SETTING_NUMBER, SAMPLER(warm_factor), TINY, 1e6,
     "contention's rate for a warm lock, as a multiple of base_rate", NULL},
    {"hot_priority", SETTING_NUMBER, SAMPLER(hot_priority), TINY, 1e6,
     "hybrid's priority for a hot lock", NULL},
    {"warm_priority", SETTING_NUMBER, SAMPLER(warm_priority), TINY, 1e6,
     "hybrid's priority for a warm lock", NULL},
    {"cold_priority", SETTING_NUMBER, SAMPLER(cold_priority), TINY, 1e6,
     "hybrid's priority for any other lock", NULL},
    {"min_multiplier", SETTING_NUMBER, SAMPLER(min_multiplier), TINY, 1e6,
     "hybrid's lowest multiplier; priority times multiplier is a busy lock's rate in percent",
     NULL},
    {"max_multiplier", SETTING_NUMBER, SAMPLER(max_multiplier), TINY, 1e6,
     "hybrid's highest multiplier", NULL},
    {"uncontended_share", SETTING_PERCENT, SAMPLER(uncontended_share_pct), TINY, 100,
     "the part of hybrid's budget for uncontended events, if contended ones can use the rest",
     NULL},
    {"steer_period", SETTING_DURATION, SAMPLER(steer_period_ns), 1e6, 3600 * SECOND_NS,
     "how often the rates are steered towards target_overhead", NULL},
    {"damping", SETTING_NUMBER, SAMPLER(damping), TINY, 1,
     "the share of a correction that one steering step applies", NULL},
    {"cpu_floor", SETTING_PERCENT, SAMPLER(cpu_floor_pct), TINY, 1e5,
     "a process that uses less of a core than this is budgeted as if it used this much", NULL},
    {"stall_threshold", SETTING_DURATION, AT(stall_threshold_ns), 1e7, DAY_NS,
     "a lock that keeps a thread waiting for this long is logged as a stall", NULL},
    {"fast_path", SETTING_SWITCH, AT(fast_path), 0, 1,
     "use the tuned fast path; off tries the lock first, which is slower", NULL},
    {"mark_locks", SETTING_SWITCH, AT(mark_locks), 0, 1,
     "tell a contended heap lock from the next at its address, by a spare byte", NULL},
    {"clock", SETTING_CHOICE, AT(clock), 0, CLOCK_CHOICE_COARSE,
     "what waits and holds are timed by", clock_name},
    {"observe", SETTING_CHOICE, AT(observe), 0, OBSERVE_OFF,
     "whether run, snapshot and top also sample threads from outside", observe_name},
    {"kernel", SETTING_CHOICE, AT(kernel), 0, KERNEL_FAULTY,
     "whether this kernel can freeze threads that are observed under a CPU quota", kernel_name},
    {"runtime_dir", SETTING_PATH, AT(runtime_dir), 0, 0,
     "where segments live; it should be a tmpfs", NULL},
    {"keep_ended", SETTING_COUNT, AT(keep_ended), 0, 10000,
     "how many segments of ended processes are kept for each user", NULL},
    {"keep_ended_for", SETTING_DURATION, AT(keep_ended_ns), 0, 3650 * DAY_NS,
     "how long such a segment is kept", NULL},
};

const size_t settings_key_count = sizeof settings_keys / sizeof *settings_keys;
_Static_assert(sizeof settings_keys / sizeof *settings_keys <= 64, "`given` has a bit for each");

void settings_defaults(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    settings->tunables.enabled = 1;
    settings->tunables.max_frames = 64;
    lockprof_sampler_default_options(&settings->tunables.sampler,
                                     sizeof settings->tunables.sampler);
    settings->stall_threshold_ns = 5e7;
    settings->fast_path = 1;
    settings->mark_locks = 1;
    settings->clock = CLOCK_CHOICE_AUTO;
    settings->keep_ended = 32;
    settings->keep_ended_ns = DAY_NS;
    memcpy(settings->runtime_dir, "/dev/shm", sizeof "/dev/shm");
}

bool settings_key_is_live(const struct settings_key *key)
{
    _Static_assert(AT(tunables) == 0, "offsets must serve for struct tunables too");
    return key->offset < sizeof(struct tunables);
}

bool tunables_valid(const struct tunables *tunables)
{
    for (size_t i = 0; i < settings_key_count; i++) {
        const struct settings_key *key = &settings_keys[i];
        if (!settings_key_is_live(key))
            continue;
        const void *field = (const char *)tunables + key->offset;
        double value =
            key->type <= SETTING_COUNT ? *(const uint32_t *)field : *(const double *)field;
        if (!(value >= key->least && value <= key->most))
            return false;
    }
    const struct lockprof_sampler_options *sampler = &tunables->sampler;
    return sampler->size == sizeof *sampler && sampler->min_rate_pct <= sampler->max_rate_pct &&
           sampler->min_multiplier <= sampler->max_multiplier;
}

static int folded(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter == '-' ? '_' : letter;
}

bool settings_word_is(struct slice word, const char *name)
{
    for (size_t i = 0; i < word.length; i++)
        if (name[i] == '\0' || folded(word.start[i]) != name[i])
            return false;
    return name[word.length] == '\0';
}

const struct settings_key *settings_key_named(struct slice name)
{
    for (size_t i = 0; i < settings_key_count; i++)
        if (settings_word_is(name, settings_keys[i].name))
            return &settings_keys[i];
    return NULL;
}

static unsigned lesser(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* An edit distance in which letters left out cost least, so "target" finds "target_overhead". */
static unsigned distance(struct slice typed, const char *name)
{
    enum {
        LEFT_OUT = 1,
        WRONG = 4
    };
    unsigned costs[KEY_NAME_MAX + 1];
    size_t length = strnlen(name, KEY_NAME_MAX);
    for (size_t j = 0; j <= length; j++)
        costs[j] = (unsigned)j * LEFT_OUT;
    for (size_t i = 0; i < typed.length && i < KEY_NAME_MAX; i++) {
        unsigned diagonal = costs[0];
        costs[0] += WRONG;
        for (size_t j = 1; j <= length; j++) {
            unsigned kept = diagonal + (folded(typed.start[i]) == name[j - 1] ? 0 : WRONG);
            diagonal = costs[j];
            costs[j] = lesser(kept, lesser(costs[j] + WRONG, costs[j - 1] + LEFT_OUT));
        }
    }
    return costs[length];
}

const struct settings_key *settings_key_nearest(struct slice name)
{
    const struct settings_key *nearest = NULL;
    unsigned least = 0;
    for (size_t i = 0; i < settings_key_count; i++) {
        unsigned cost = distance(name, settings_keys[i].name);
        if (!nearest || cost < least) {
            nearest = &settings_keys[i];
            least = cost;
        }
    }
    return nearest;
}

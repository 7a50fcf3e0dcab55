#include "lockprof/report/sentences.h"

#include "lockprof/base/names.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/report/stall_words.h"
#include "lockprof/report/wording.h"

enum {
    DEADLOCKS_NAMED = 4,
};

/* A name that is only an offset says more with the code that waits for it. */
static char *title_of(const struct profile *profile, const struct group *class)
{
    const char *name = profile_lock_at(profile, class->key.lock)->name;
    const struct profile_frame *site = stack_site(profile, class->key.stack);
    const struct profile_frame *shown = stack_shown_site(profile, class->key.stack);
    struct profile_frame as_frame = {.function = name, .module = site ? site->module : ""};
    if (!frame_is_unnamed(&as_frame) || strstr(name, " < ") || frame_is_unnamed(shown))
        return as_name(name_squeeze(name, SENTENCE_TITLE_COLUMNS));
    g_autofree char *offset = lock_name(profile, class->key.lock), *waiter = function_name(shown);
    return g_strdup_printf("%s, used in %s", offset, waiter);
}

static void append_culprit(GString *text, struct culprit culprit, bool is_lock)
{
    static const char *const mostly[][2] = {
        [BLAMED_SEVERAL] = {"", ""},
        [BLAMED_CULPRIT] = {", mostly woken by ", ", mostly because of "},
        [BLAMED_WAKE_UP] = {", mostly for woken threads to get a CPU", NULL},
        [BLAMED_UNKNOWN_HOLDER] = {", mostly with no waker seen",
                                   ", mostly behind an unknown holder"},
        [BLAMED_FILTERED_OUT] = {", mostly because of code that the filter leaves out", NULL},
    };
    g_string_append(text, mostly[culprit.mostly][is_lock] ?: mostly[culprit.mostly][0]);
    if (!culprit.site)
        return;
    if (culprit.mostly != BLAMED_CULPRIT)
        g_string_append_printf(text, "; %s (%s) is ",
                               is_lock ? "the holder most to blame" : "its chief waker",
                               human_share(culprit.share, 1).text);
    g_autofree char *code = as_name(frame_text(culprit.site, SENTENCE_TITLE_COLUMNS));
    g_autofree char *caller =
        culprit.caller ? as_name(frame_text(culprit.caller, SENTENCE_NAME_COLUMNS)) : NULL;
    g_string_append_printf(text, "%s%s%s", code, caller ? ", called from " : "", caller ?: "");
}

char *verdict_sentence(const struct findings *findings, const struct group *class)
{
    g_autofree char *title = title_of(findings->profile, class);
    struct estimate wait = class->metrics[METRIC_WAIT_NS];
    bool is_lock = profile_is_lock(findings->profile, class->key.lock);
    GString *text = g_string_new(title);
    if (is_lock)
        g_string_append_printf(
            text, ": %s of waiting (%s of all%s)", duration_of(wait).text,
            share_of(wait, whole_of_profile(findings->summary, METRIC_WAIT_NS)).text,
            findings->total_lacks_stalls ? " that ended" : "");
    else
        g_string_append_printf(text, ": %s asleep, %s", duration_of(wait).text,
                               profile_lock_at(findings->profile, class->key.lock)->group ==
                                       GROUP_OTHER
                                   ? "which may be a cost"
                                   : "not counted as contention");
    append_culprit(text, culprit_of(findings->summary, class), is_lock);
    return g_string_free(text, FALSE);
}

static void append_deadlocked_locks(GString *text, const struct findings *findings)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < findings->deadlocked && g_hash_table_size(named) <= DEADLOCKS_NAMED;
         i++) {
        uint32_t lock = live_wait_at(findings->waits, i)->wait->key.lock;
        if (!g_hash_table_add(named, GUINT_TO_POINTER(lock)))
            continue;
        g_autofree char *name = lock_name(findings->profile, lock);
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               g_hash_table_size(named) > DEADLOCKS_NAMED ? "..." : name);
    }
}

static void append_deadlock(GString *text, const struct findings *findings)
{
    guint count = findings->waits->len;
    g_autofree char *handler = function_name(findings->handler);
    bool has_join = false;
    for (guint i = 0; i < findings->deadlocked; i++)
        has_join |= strcmp(profile_lock_at(findings->profile,
                                           live_wait_at(findings->waits, i)->wait->key.lock)
                               ->name,
                           NAME_JOIN) == 0;
    if (findings->handler)
        g_string_append_printf(
            text, "the signal handler %s waits for a lock that its own thread holds (", handler);
    else if (findings->deadlocked == 1)
        g_string_append(text, "a thread waits for a lock that it holds (");
    else
        g_string_append(text, has_join ? "threads wait for each other ("
                                       : "threads wait for each other's locks (");
    append_deadlocked_locks(text, findings);
    g_string_append_printf(text, "), and %u in all %s still waiting", count,
                           count == 1 ? "is" : "are");
}

static void append_stall(GString *text, const struct findings *findings)
{
    guint count = findings->waits->len;
    g_autofree char *lock = lock_name(findings->profile, findings->lock);
    g_autofree char *holder = function_name(findings->culprit);
    uint32_t owner_stack = live_wait_at(findings->waits, 0)->wait->owner_stack;
    g_string_append_printf(text, "%u thread%s still waiting when the profile was taken, ", count,
                           count == 1 ? " was" : "s were");
    if (findings->waiting_for_lock < count)
        g_string_append_printf(text, "%u of them ", findings->waiting_for_lock);
    g_string_append_printf(text, "for %s", lock);
    if (holder_is_gone(findings->profile, owner_stack))
        g_string_append_printf(text, ". Its holder is gone: %s",
                               unknown_holder_reason(findings->profile, owner_stack));
    else if (findings->culprit)
        g_string_append_printf(text, ", which %s holds", holder);
    if (findings->stands_still)
        g_string_append(text, ". Nothing moves: every thread sleeps with no deadline");
}

static char *alarm_sentence(const struct findings *findings)
{
    GString *text = g_string_new(findings->deadlocked ? "DEADLOCK: " : "STALLED: ");
    (findings->deadlocked ? append_deadlock : append_stall)(text, findings);
    return g_string_free(text, FALSE);
}

static char *absence_sentence(const struct findings *findings, const char *period)
{
    switch (findings->absence) {
    case ABSENCE_RULED_OUT:
        return g_strdup_printf("No contention: no thread was seen to wait for a lock%s.", period);
    case ABSENCE_FILTERED:
        return g_strdup("No wait for a lock passes the filter.");
    case ABSENCE_ONLY_TRIES:
        return g_strdup_printf("No wait for a lock was seen%s, but %s trylocks failed.", period,
                               count_of(findings->summary->totals[METRIC_FAILED_TRIES]).text);
    case ABSENCE_TOO_FEW_LOOKS:
        return g_strdup_printf("The observer saw too little%s to say anything of contention.",
                               period);
    case ABSENCE_NO_LOCK_USED:
        return g_strdup_printf(
            "The program never used a pthread lock%s, so this says nothing of its contention.",
            period);
    case ABSENCE_NO_PROCESS:
        return g_strdup("The profile is empty: no process was profiled.");
    default:
        return g_strdup_printf("No wait for a lock was seen%s.", period);
    }
}

/* Sets the total against the time covered. It gives no figure that the lead's verdict has given. */
static char *total_sentence(const struct findings *findings)
{
    struct estimate wait = findings->summary->totals[METRIC_WAIT_NS];
    double duration_ns = (double)profile_duration_ns(findings->profile);
    g_autofree char *period = duration_ns > 0
                                  ? g_strdup_printf(" in %s", human_duration(duration_ns).text)
                                  : g_strdup("");
    if (wait.value <= 0)
        return findings->waits->len ? g_strdup_printf("No wait ended%s.", period)
                                    : absence_sentence(findings, period);
    if (findings->total_lacks_stalls && !findings->lead_is_all)
        return g_strdup_printf("Waits that ended took %s%s.", duration_of(wait).text, period);
    if (findings->lead_is_all && (duration_ns <= 0 || findings->total_lacks_stalls))
        return NULL;
    GString *text = g_string_new("Threads waited that long");
    if (!findings->lead_is_all)
        g_string_printf(text, "Threads waited %s for locks", duration_of(wait).text);
    g_string_append(text, period);
    double threads = duration_ns > 0 ? (double)wait.value / duration_ns : 0;
    if (threads >= 1)
        g_string_append_printf(text, ": on average %.1f threads were waiting", threads);
    else if (threads > 0)
        g_string_append_printf(text, ": %s of one thread's time",
                               human_percent(100 * threads).text);
    bool is_slight = !findings->locks_matter && !findings_are_alarming(findings) &&
                     findings->kind != FINDING_UNKNOWN;
    return g_string_free(g_string_append(text, is_slight ? ", too little to matter." : "."), FALSE);
}

static char *calls_sentence(const struct findings *findings)
{
    const struct group *lock = findings->costly_calls;
    g_autofree char *name = lock_name(findings->profile, lock->key.lock);
    struct human error = error_of(lock->metrics[METRIC_CALL_NS]);
    return g_strdup_printf("%s: calls on it took %s%s%s of the CPU, apart from any wait", name,
                           human_percent(100 * calls_cpu_share(findings->profile, lock)).text,
                           error.text[0] ? " " : "", error.text);
}

static bool calls_lead(const struct findings *findings)
{
    return findings->kind == FINDING_CONTENTION && !findings->locks_matter;
}

char *costly_calls_sentence(const struct findings *findings)
{
    return findings->costly_calls && !calls_lead(findings) ? calls_sentence(findings) : NULL;
}

char *herd_sentence(const struct findings *findings)
{
    if (!findings->herd || findings->herd == findings->lead)
        return NULL;
    const struct behaviour *seen = &findings->behaviours[findings->herd->key.lock];
    const struct profile_frame *waker = culprit_of(findings->summary, findings->herd).site;
    g_autofree char *name = lock_name(findings->profile, findings->herd->key.lock);
    g_autofree char *code = waker ? function_name(waker) : NULL;
    return g_strdup_printf("A thundering herd on %s: %s of the threads woken%s%s only go back to "
                           "sleep. Wake only as many as can go on.",
                           name, human_share(seen->futile_sleeps, seen->sleeps).text,
                           code ? " by " : "", code ?: "");
}

static bool is_told(const struct findings *findings, const struct group *class)
{
    return findings->lead && findings->lead->key.lock == class->key.lock;
}

static char *other_wait_sentence(const struct findings *findings)
{
    const struct group *first =
        findings->rival_waits ? group_at(findings->summary->other_waits, 0) : NULL;
    return first && findings->kind != FINDING_OTHER_WAIT && !is_told(findings, first)
               ? verdict_sentence(findings, first)
               : NULL;
}

static void add(GPtrArray *sentences, char *sentence)
{
    if (sentence)
        g_ptr_array_add(sentences, sentence);
}

static char *nameless_sentence(const struct findings *findings)
{
    return findings->nameless_wait_ns.value
               ? g_strdup_printf(
                     "Threads waited %s where no lock can be named, as in flock, fcntl or semop.",
                     duration_of(findings->nameless_wait_ns).text)
               : NULL;
}

static char *shortage_sentence(const struct findings *findings)
{
    struct cpu_use cpus = findings->cpus;
    double queued_ns = (double)findings->time.observed.parts[TIME_RUNNABLE].value;
    return g_strdup_printf(
        "Short of CPU: on average %.1f threads were queued for one. The program used %.1f "
        "of %.3g, and %.1f was free.",
        queued_ns / observed_span_ns(findings->profile), cpus.own, cpus.allowed, cpus.free);
}

/* NULL where the lead's verdict, or the total, is the finding. */
static char *headline_of(const struct findings *findings)
{
    if (findings_are_alarming(findings))
        return alarm_sentence(findings);
    if (findings->kind == FINDING_SHORT_OF_CPU)
        return shortage_sentence(findings);
    if (calls_lead(findings))
        return calls_sentence(findings);
    if (findings->kind == FINDING_UNKNOWN && findings->profile->gaps & GAP_RUNTIME_LOCKS)
        return g_strdup("Cannot tell: this program's runtime has waits that cannot be seen. The "
                        "note says which.");
    return findings->kind == FINDING_OTHER_WAIT && !findings->rival_waits
               ? nameless_sentence(findings)
               : NULL;
}

GPtrArray *opening_sentences(const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    add(sentences, headline_of(findings));
    if (findings->lead)
        add(sentences, verdict_sentence(findings, findings->lead));
    add(sentences, total_sentence(findings));
    if (findings->missed_sleeps)
        add(sentences,
            g_strconcat(covers_kind(profile->coverage, LOCK_FUTEX)
                            ? "glibc's own locks (malloc, stdio) and locks that only spin"
                            : "Futexes, conditions and glibc's own locks",
                        " were not watched.", NULL));
    if (findings->kind != FINDING_OTHER_WAIT || findings->rival_waits)
        add(sentences, nameless_sentence(findings));
    if (findings->doubtfully_idle) {
        g_autofree char *name = lock_name(profile, findings->doubtfully_idle->key.lock);
        add(sentences, g_strdup_printf("Sleeping on %s was taken for idleness, but from outside a "
                                       "hand-made lock looks the same; see --idle.",
                                       name));
    }
    return sentences;
}

GPtrArray *finding_sentences(const struct findings *findings)
{
    GPtrArray *sentences = opening_sentences(findings);
    if (findings->lead) {
        g_auto(story_t) story = story_of(findings, findings->lead);
        add(sentences, cause_sentence(findings, &story));
    }
    add(sentences, stalls_sentence(findings));
    add(sentences, costly_calls_sentence(findings));
    add(sentences, herd_sentence(findings));
    add(sentences, other_wait_sentence(findings));
    return sentences;
}

static char *describe_hold(const struct root *root, const char *lock)
{
    g_autofree char *holder = function_name(root->holder);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s holds %s ", holder, lock);
    for (unsigned i = 0; i < root->activity_count; i++) {
        const struct activity *activity = &root->activities[i];
        g_autofree char *words = activity_words(activity->state, activity->call, activity->file);
        g_string_append_printf(text, "%s%s", i ? " and " : "", words);
        if (root->activity_count > 1)
            g_string_append_printf(
                text, "\t(%s)",
                human_share((double)root->activities[i].wait_ns, (double)root->wait_ns.value).text);
    }
    return g_string_free(text, FALSE);
}

char *root_text(const struct profile *profile, const struct root *root)
{
    g_autofree char *lock = lock_name(profile, root->lock);
    return describe_hold(root, root->heaviest.key.length == 1 ? "it" : lock);
}

static void append_link(GString *text, const struct profile *profile,
                        const struct profile_frame *holder, uint32_t held, uint32_t wanted)
{
    g_autofree char *code = function_name(holder);
    g_autofree char *first = lock_name(profile, held), *second = lock_name(profile, wanted);
    g_string_append_printf(text, "%s%s holds %s and waits for %s", text->len ? "; " : "", code,
                           first, second);
}

char *chain_sentence(const struct findings *findings, const struct cause_key *chain)
{
    GString *text = g_string_new(NULL);
    for (const struct cause_link *link = chain->links; link + 1 < chain->links + chain->length;
         link++)
        append_link(text, findings->profile, holding_frame(findings->summary, *link), link->lock,
                    link[1].lock);
    return g_string_free(g_string_append_c(text, '.'), chain->length < 2);
}

char *cause_sentence(const struct findings *findings, const struct story *story)
{
    struct estimate wait = story->lock->metrics[METRIC_WAIT_NS];
    if (story->cause) {
        g_autofree char *hold = root_text(findings->profile, story->cause);
        return g_strdup_printf("%s of its wait is because %s.",
                               share_of(story->cause->wait_ns, wait).text, hold);
    }
    const struct nested_chain *nested = &story->nested;
    if (nested->length == 0)
        return NULL;
    g_autoptr(GString) links = g_string_new(NULL);
    for (uint32_t i = 0; i < nested->length; i++)
        append_link(links, findings->profile, nested->links[i].holder,
                    i ? nested->links[i - 1].lock : story->lock->key.lock, nested->links[i].lock);
    g_autofree char *root = function_name(nested->root);
    return g_strdup_printf(
        "About %s of its wait is because %s, which %s holds most.",
        human_share((double)MIN(nested->links[0].wait_ns.value, wait.value), (double)wait.value)
            .text,
        links->str, root);
}

char *gain_sentence(struct gain gain)
{
    if (isnan(gain.factor))
        return NULL;
    g_autofree char *cpus = g_strdup_printf("%.3g\tCPU%s", gain.cpus, plural(gain.cpus));
    if (gain.is_little && gain.is_limited_by_cpus)
        return g_strdup_printf(
            "Removing this wait would gain little: with %s, the CPUs are the limit.", cpus);
    if (gain.is_little)
        return g_strdup("Removing this wait would gain little: it is a small part of its threads' "
                        "work.");
    return g_strdup_printf("Without this wait, its threads could be up to %.*f times as fast%s%s.",
                           gain.factor < 10, gain.factor,
                           gain.is_limited_by_cpus ? "; that would fill " : "",
                           gain.is_limited_by_cpus ? cpus : "");
}

static int largest_first(const void *left, const void *right, void *time)
{
    const struct estimate *parts = ((const struct thread_time *)time)->parts;
    const enum time_part *a = left, *b = right;
    return ORDER_OF(parts[*b].value, parts[*a].value) ?: ORDER_OF(*a, *b);
}

char *thread_time_text(const struct thread_time *time)
{
    enum time_part order[TIME_PART_COUNT];
    for (int part = 0; part < TIME_PART_COUNT; part++)
        order[part] = part;
    qsort_r(order, TIME_PART_COUNT, sizeof *order, largest_first, (void *)time);
    /* Idle threads may be thousands, so a part is small only beside the time that is not idle. */
    double busy_ns = (double)(time->total_ns - time->parts[TIME_IDLE].value);
    GString *text = g_string_new(NULL);
    for (int i = 0; i < TIME_PART_COUNT; i++) {
        double part_ns = (double)time->parts[order[i]].value;
        if (part_ns <= NOTABLE_TIME_SHARE * busy_ns)
            break;
        g_autofree char *words = g_strdelimit(g_strdup(time_part_words(order[i])), " ", '\t');
        g_string_append_printf(text, "%s%s\t%s", i ? ", " : "",
                               human_share(part_ns, (double)time->total_ns).text, words);
    }
    return g_string_free(text, FALSE);
}

static void add_count(GPtrArray *facts, struct estimate count, const char *one, const char *many)
{
    if (count.value > 0)
        add(facts, g_strdup_printf("%s %s", count_of(count).text, count.value == 1 ? one : many));
}

static void add_part(GPtrArray *facts, double part_ns, double whole_ns, const char *what)
{
    if (part_ns > 0 && part_ns >= NOTABLE_SHARE * whole_ns)
        add(facts, g_strdup_printf("%s of the wait %s", human_share(part_ns, whole_ns).text, what));
}

static char *instances_fact(const struct profile_lock *lock, double whole_ns)
{
    struct human count = human_count((double)lock->instances);
    if (lock->hottest_wait_ns <= 0 || lock_kind_may_be_idle(lock->kind))
        return g_strdup_printf("%s instances", count.text);
    return g_strdup_printf(
        "%s instances, the hottest with %s of the wait", count.text,
        human_share(MIN((double)lock->hottest_wait_ns, whole_ns), whole_ns).text);
}

GPtrArray *class_facts(const struct findings *findings, const struct group *class)
{
    const struct profile *profile = findings->profile;
    const struct profile_lock *lock = profile_lock_at(profile, class->key.lock);
    const struct behaviour *seen = &findings->behaviours[class->key.lock];
    const struct estimate *metrics = class->metrics;
    double whole_ns = (double)whole_of_lock(profile, class, METRIC_WAIT_NS).value;
    GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
    add(facts, lock->kind ? g_strdup(lock_kind_name(lock->kind)) : NULL);
    add(facts, lock->reason[0] ? group_text(lock) : NULL);
    add(facts, lock->instances > 1 ? instances_fact(lock, whole_ns) : NULL);
    add_count(facts, metrics[METRIC_CONTENTIONS], "wait", "waits");
    add_count(facts, metrics[METRIC_ACQUISITIONS], "acquisition", "acquisitions");
    if (!lock_kind_may_be_idle(lock->kind) || lock->group != GROUP_LOCK) /* those were retried */
        add_count(facts, metrics[METRIC_TIMEOUTS], "time-out", "time-outs");
    add_count(facts, metrics[METRIC_FAILED_TRIES], "failed try", "failed tries");
    add_part(facts, seen->retaking_ns, whole_ns, "was to retake it after a condition");
    add_part(facts, seen->trying_ns, whole_ns, "was in loops of trylock");
    if (metrics[METRIC_HOLD_NS].value > 0)
        add(facts, g_strdup_printf("held for %s", hold_of(lock, metrics).text));
    if (lock->kind == LOCK_RWLOCK) {
        g_autoptr(GArray) modes =
            summary_rank_all(findings->summary, class->key.lock, BY_MODE, METRIC_WAIT_NS);
        add(facts,
            g_strdup_printf(
                "readers waited %s, writers %s",
                duration_of(group_of_mode(modes, MODE_READ)->metrics[METRIC_WAIT_NS]).text,
                duration_of(group_of_mode(modes, MODE_WRITE)->metrics[METRIC_WAIT_NS]).text));
    }
    if (profile->has_intervals && metric_is_unknown(profile, metrics, METRIC_CONTENTIONS))
        add(facts, g_strdup("counts and single waits are not known"));
    return facts;
}

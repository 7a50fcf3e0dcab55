#include "lockprof/diff/digest.h"

#include "lockprof/base/names.h"
#include "lockprof/diff/sites.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/wording.h"

enum {
    SHOWN_LOCKS = 10,
    EXPLAINED_LOCKS = 3,
    MOST_STACKS = 3
};

char **digest_cells(const struct diff_change *change)
{
    char **cells = g_new0(char *, CELL_COUNT + 1);
    cells[CELL_BEFORE] = diff_format_rate(change->rate[BEFORE], change->per);
    cells[CELL_AFTER] = diff_format_rate(change->rate[AFTER], change->per);
    cells[CELL_CHANGE] = diff_format_change(change);
    cells[CELL_INTERVAL] = diff_format_interval(change);
    return cells;
}

static bool deserves_row(const struct diff_lock *lock, unsigned top)
{
    if (!top && lock->is_slight && lock->verdict == VERDICT_UNCHANGED)
        return false;
    return lock->wait.rate[BEFORE] > 0 || lock->wait.rate[AFTER] > 0;
}

struct digest digest_locks(const struct diff *diff, unsigned top)
{
    unsigned count = diff->locks->len, changed = 0, shown = 0;
    while (changed < count && diff_lock_at(diff, changed)->verdict != VERDICT_UNCHANGED)
        changed++;
    while (shown < MIN(top ?: SHOWN_LOCKS, count) && deserves_row(diff_lock_at(diff, shown), top))
        shown++;
    struct digest digest = {.shown = shown, .explained = MIN(shown, changed)};
    if (!top)
        digest.explained = MIN(digest.explained, EXPLAINED_LOCKS);
    while (digest.other_waits < MIN(top ?: EXPLAINED_LOCKS, diff->other_waits->len) &&
           diff_other_wait_at(diff, digest.other_waits)->matters)
        digest.other_waits++;
    if (changed > shown)
        g_snprintf(digest.omitted, sizeof digest.omitted,
                   "%u more, of which %u changed; --top shows them.", count - shown,
                   changed - shown);
    else if (count > shown)
        g_snprintf(digest.omitted, sizeof digest.omitted, "%u more, unchanged.", count - shown);
    return digest;
}

static unsigned count_causes(const struct diff_lock *lock, const GArray *sites)
{
    double lock_rise = lock->judged.rate[AFTER] - lock->judged.rate[BEFORE];
    unsigned count = 0;
    for (; count < MIN(MOST_STACKS, sites->len); count++) {
        const struct diff_stack *stack = &diff_site_at(sites, count)->stack;
        if (count > 0 && (stack->rate[AFTER] - stack->rate[BEFORE]) / lock_rise < 0.02)
            break;
    }
    return count;
}

static char *site_line(const struct diff_site *site, int width)
{
    g_autofree char *code =
        frame_text(stack_shown_site(site->stack.profile, site->stack.stack), width);
    GString *line = g_string_new(code);
    for (const char *const *function = site->callers; *function; function++) {
        g_autofree char *caller = name_fit(*function, width / 2);
        g_string_append_printf(line, " < %s", caller);
    }
    return g_string_free(line, FALSE);
}

static bool lines_fit(const GArray *sites, int width)
{
    for (unsigned i = 0; i < sites->len; i++) {
        g_autofree char *line = site_line(diff_site_at(sites, i), width);
        if (name_width(line) > width)
            return false;
    }
    return true;
}

/* Stacks are told apart only by callers that fit on the line, so that no two rows look alike. */
static GArray *sites_to_show(const struct diff_lock *lock, enum diff_role role, int width)
{
    for (unsigned callers = MOST_CALLERS;; callers--) {
        GArray *sites = diff_sites(lock, role, callers);
        g_array_set_size(sites, count_causes(lock, sites));
        if (callers == 0 || lines_fit(sites, width))
            return sites;
        g_array_unref(sites);
    }
}

static void cause_clear(void *data)
{
    struct cause *cause = data;
    g_free(cause->stack);
    g_free(cause->before);
    g_free(cause->after);
}

GArray *digest_causes(const struct diff_lock *lock, int width)
{
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct cause));
    g_array_set_clear_func(causes, cause_clear);
    for (int role = ROLE_COUNT; role-- > 0;) {
        g_autoptr(GArray) sites = sites_to_show(lock, role, width);
        for (unsigned i = 0; i < sites->len; i++) {
            const struct diff_site *site = diff_site_at(sites, i);
            struct cause cause = {role == ROLE_HOLDER ? "holder" : "waiter", site_line(site, width),
                                  diff_format_rate(site->stack.rate[BEFORE], lock->judged.per),
                                  diff_format_rate(site->stack.rate[AFTER], lock->judged.per)};
            g_array_append_val(causes, cause);
        }
    }
    return causes;
}

char *digest_extent(const struct diff_side_summary *side)
{
    return g_strdup_printf("%u run%s, %s", side->runs, plural(side->runs),
                           side->duration_ns > 0 ? human_duration((double)side->duration_ns).text
                                                 : "length unknown");
}

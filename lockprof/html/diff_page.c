#include "lockprof/html/html.h"

#include "lockprof/base/terminal.h"
#include "lockprof/diff/json_parts.h"
#include "lockprof/diff/sites.h"
#include "lockprof/diff/wording.h"
#include "lockprof/html/assets.h"
#include "lockprof/html/diff_causes.h"
#include "lockprof/html/packed.h"
#include "lockprof/html/page.h"
#include "lockprof/html/stack_table.h"

#include <math.h>

enum {
    SITES_SHOWN = 4
};

static const char *const role_keys[ROLE_COUNT] = {
    [ROLE_WAITER] = "waiters", [ROLE_HOLDER] = "holders"};

static const struct page_assets diff_page = {
    .title = "lockprof diff",
    .markup = html_diff_markup,
    .script = html_diff_script,
};

static void write_words(struct json *json, const struct diff_change *change)
{
    g_autofree char *amount = diff_format_change(change);
    g_autofree char *interval = diff_format_interval(change);
    json_string(json, "change_text", amount);
    json_string(json, "interval_text", interval);
}

static void write_causes(struct json *json, const struct diff_lock *lock, enum diff_role role)
{
    g_autoptr(GArray) sites = diff_sites(lock, role, 0);
    json_begin_object(json, role_keys[role]);
    json_int(json, "left_out", sites->len - MIN(sites->len, SITES_SHOWN));
    json_begin_array(json, "shown");
    for (unsigned i = 0; i < MIN(sites->len, SITES_SHOWN); i++) {
        const struct diff_site *site = diff_site_at(sites, i);
        json_begin_object(json, NULL);
        page_write_site(json, "site", site->stack.profile, site->stack.stack);
        json_int(json, "stacks", site->stacks);
        json_double(json, "before_ns", site->stack.rate[BEFORE]);
        json_double(json, "after_ns", site->stack.rate[AFTER]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

/* The page numbers the other waits after the locks. */
static unsigned count_classes(const struct diff *diff)
{
    return diff->locks->len + diff->other_waits->len;
}

static const struct diff_lock *class_at(const struct diff *diff, unsigned number)
{
    unsigned locks = diff->locks->len;
    return number < locks ? diff_lock_at(diff, number) : diff_other_wait_at(diff, number - locks);
}

static void write_class(struct json *json, const struct diff *diff, unsigned number,
                        struct findings *const *sides)
{
    const struct diff_lock *lock = class_at(diff, number);
    json_begin_object(json, NULL);
    diff_put_lock(json, lock);
    json_bool(json, "is_lock", number < diff->locks->len);
    json_bool(json, "is_slight", lock->is_slight);
    write_words(json, &lock->judged);
    diff_causes_write_stories(json, sides, lock);
    for (enum diff_role role = 0; role < ROLE_COUNT; role++)
        write_causes(json, lock, role);
    json_end_object(json);
}

static double largest_rate(const GArray *stacks)
{
    double largest = 0;
    for (unsigned i = 0; i < stacks->len; i++)
        for (enum diff_side side = 0; side < SIDE_COUNT; side++)
            largest = MAX(largest, diff_stack_at(stacks, i)->rate[side]);
    return largest;
}

/* Rows hold whole multiples of this, because only whole numbers can be packed. */
static double rate_step(const struct diff *diff)
{
    double largest = 0;
    for (unsigned lock = 0; lock < count_classes(diff); lock++)
        for (enum diff_role role = 0; role < ROLE_COUNT; role++)
            largest = fmax(largest, largest_rate(class_at(diff, lock)->stacks[role]));
    return largest > 0 ? largest * 1e-12 : 1;
}

/* Four numbers a row. */
static void write_rows(struct json *json, const struct diff *diff, enum diff_role role, double step,
                       struct stack_table *table)
{
    GString *rows = packed_new();
    for (unsigned lock = 0; lock < count_classes(diff); lock++) {
        progress_show_writing(json->out, "writing stacks",
                              (size_t)role * count_classes(diff) + lock,
                              (size_t)ROLE_COUNT * count_classes(diff));
        const GArray *stacks = class_at(diff, lock)->stacks[role];
        for (unsigned i = 0; i < stacks->len; i++) {
            const struct diff_stack *stack = diff_stack_at(stacks, i);
            packed_add(rows, lock);
            packed_add(rows, stack_table_add(table, stack->profile, stack->stack));
            packed_add(rows, llround(stack->rate[BEFORE] / step));
            packed_add(rows, llround(stack->rate[AFTER] / step));
        }
    }
    packed_write(rows, json, role_keys[role]);
}

void html_write_diff(FILE *out, const struct diff *diff)
{
    struct json json = page_begin(out, &diff_page);
    diff_put_whole(&json, diff);
    write_words(&json, &diff->total);

    g_autofree char *throughput = diff_throughput_text(diff);
    json_string(&json, "throughput_text", throughput);
    progress_show_writing(out, "ranking", 0, 0);
    struct findings *sides[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        sides[side] = findings_new(diff->sides[side].first_run);
    json_begin_array(&json, "locks");
    for (unsigned i = 0; i < count_classes(diff); i++)
        write_class(&json, diff, i, sides);
    json_end_array(&json);

    page_begin_flame(&json, &diff_page);
    double step = rate_step(diff);
    json_double(&json, "rate_step", step);
    struct stack_table *stacks = stack_table_new();
    json_begin_object(&json, "rows");
    for (enum diff_role role = 0; role < ROLE_COUNT; role++)
        write_rows(&json, diff, role, step, stacks);
    diff_causes_write_rows(&json, sides, diff, step, stacks);
    json_end_object(&json);
    stack_table_finish(stacks, &json);
    for (int side = 0; side < SIDE_COUNT; side++)
        findings_free(sides[side]);
    page_end(&json);
}

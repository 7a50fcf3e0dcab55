#include "lockprof/agent/stall_lines.h"

#include "lockprof/agent/log.h"
#include "lockprof/base/memory.h"
#include "lockprof/base/moment.h"
#include "lockprof/profile/order.h"
#include "lockprof/report/json_parts.h"

#include <inttypes.h>

#define SPACING_US G_USEC_PER_SEC
#define BURST 60

struct entry {
    const struct delta *delta;
    const struct profile_stall *stall;
};

static int longest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER_OF(b->stall->span.duration_ns, a->stall->span.duration_ns);
}

static int oldest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER_OF(a->stall->span.start_ns, b->stall->span.start_ns);
}

static void write_line(const struct entry *entry)
{
    char *text = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&text, &size)};
    if (!json.out)
        memory_exhausted();
    g_autofree char *time = moment_text(entry->stall->span.start_ns);
    json_begin_object(&json, NULL);
    json_string(&json, "event", "stall");
    json_string(&json, "time", time);
    json_string(&json, "service", entry->delta->service);
    put_stall(&json, entry->delta->profile, entry->stall);
    json_end_object(&json);
    if (fclose(json.out) != 0)
        memory_exhausted();
    fprintf(stderr, "%s\n", text);
    free(text);
}

void stall_lines_write(struct stall_lines *lines, const GPtrArray *deltas)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    int64_t left_out = 0, now_us = g_get_monotonic_time();
    for (guint i = 0; i < deltas->len; i++) {
        struct stall_list list = stall_list_of(delta_at(deltas, i)->profile);
        for (guint j = 0; j < list.stalls->len; j++)
            g_array_append_vals(entries,
                                &((struct entry){delta_at(deltas, i), stall_of_list(&list, j)}), 1);
        add_to(&left_out, list.dropped);
        stall_list_clear(&list);
    }
    lines->paid_us = MAX(lines->paid_us, now_us);
    guint count =
        (guint)CLAMP(BURST - (lines->paid_us - now_us) / SPACING_US, 0, (int64_t)entries->len);
    lines->paid_us += (int64_t)count * SPACING_US;
    add_to(&left_out, entries->len - count);
    g_array_sort(entries, longest_first);
    g_array_sort(g_array_set_size(entries, count), oldest_first);
    for (guint i = 0; i < count; i++)
        write_line(&g_array_index(entries, struct entry, i));
    if (left_out)
        agent_log("stalls that were too many to log: up to %" PRId64, left_out);
}

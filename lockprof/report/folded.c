#include "lockprof/base/terminal.h"
#include "lockprof/profile/summary.h"
#include "lockprof/report/report.h"

/* A space before a closing number would make the number look like a second weight. */
static bool starts_a_weight(const char *at)
{
    return *at == ' ' && at[1 + strspn(at + 1, "0123456789.")] == '\0';
}

/* What would split a frame or start a comment is spelt out, as text_clean spells the rest. */
static char *escape_frame(const char *name)
{
    GString *frame = g_string_new(name[0] ? "" : NAME_UNKNOWN);
    for (const char *at = name; *at; at++) {
        if (*at == ';' || (at == name && (*at == '#' || *at == ' ')) || starts_a_weight(at))
            g_string_append_printf(frame, "\\x%02x", *at);
        else
            g_string_append_c(frame, *at);
    }
    return g_string_free(frame, FALSE);
}

unsigned report_write_folded(FILE *out, const struct profile *profile, enum metric metric,
                             unsigned top)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_full(profile->frames->len, g_free);
    for (guint i = 0; i < profile->frames->len; i++)
        g_ptr_array_add(names, escape_frame(profile_frame_at(profile, i)->function));

    progress_show("ranking stacks", 0, 0);
    struct summary *summary = summary_new(profile);
    g_autoptr(GArray) stacks = summary_rank(summary, EVERY_LOCK, BY_STACK, metric);
    progress_end();
    guint lines = 0, limit = top ? MIN(top, stacks->len) : stacks->len;
    while (lines < limit && group_at(stacks, lines)->metrics[metric].value > 0) {
        if (lines % 4096 == 0)
            progress_show_writing(out, "writing", lines, limit);
        const struct group *group = group_at(stacks, lines++);
        const struct profile_stack *stack = profile_stack_at(profile, group->key.stack);
        for (uint32_t j = 0; j < stack->depth; j++) {
            if (j)
                putc_unlocked(';', out);
            fputs_unlocked(names->pdata[stack->frames[j]], out);
        }
        fprintf(out, "%s %" G_GINT64_FORMAT "\n", stack->depth ? "" : NAME_UNKNOWN,
                group->metrics[metric].value);
    }
    progress_end();
    summary_free(summary);
    return lines;
}

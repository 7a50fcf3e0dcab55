#include "lockprof/report/text_stalls.h"

#include "lockprof/base/moment.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/stall_words.h"
#include "lockprof/report/wording.h"

enum {
    INDENT = 4,
    ROLE_COLUMNS = 9,
    SITE_COLUMNS = 60
};

static void write_code(const struct page *page, const char *role, uint32_t stack)
{
    if (!profile_stack_at(page->profile, stack)->depth)
        return;
    g_autofree char *site = frame_text(stack_shown_site(page->profile, stack), SITE_COLUMNS);
    g_autoptr(GString) line = g_string_new(site);
    append_stack_callers(line, PAGE_COLUMNS - INDENT - ROLE_COLUMNS, page->profile, stack);
    page_say(page, page->palette->cyan, INDENT + ROLE_COLUMNS, "%*s%-*s%s", INDENT, "",
             ROLE_COLUMNS, role, line->str);
}

static void write_party(const struct page *page, const char *role, const struct stall_party *party,
                        bool with_process)
{
    if (!party->thread)
        return;
    g_autofree char *text = party_text(page->profile, party, with_process);
    page_say(page, "", INDENT + ROLE_COLUMNS, "%*s%-*s%s", INDENT, "", ROLE_COLUMNS, role, text);
    write_code(page, "", party->stack);
}

static void write_stall(const struct page *page, const struct profile_stall *stall)
{
    g_autofree char *time = moment_local_text(stall->span.start_ns, true);
    g_autofree char *sentence = stall_sentence(page->profile, stall);
    bool has_two_processes = stall->holder.thread && stall->holder.pid != stall->victim.pid;
    page_say(page, page->palette->bold, INDENT, "%s  %s", time, sentence);
    write_party(page, "holder", &stall->holder, has_two_processes);
    write_code(page, "seen in", stall->inner_stack);
    write_party(page, "victim", &stall->victim, has_two_processes);
}

void write_stalls(const struct page *page)
{
    const struct stall_list *list = &page->findings->stalls;
    guint count = list->stalls->len, shown = MIN(count, page->options->top ?: count);
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local(profile_extent(page->profile).start_ns / 1000000000);
    if (count)
        page_say(page, "", 2, "%u stall%s, newest first. Times are %s.", count, plural(count),
                 g_date_time_get_timezone_abbreviation(time));
    page_tell(page, count ? page->palette->yellow : page->palette->bold, 0,
              stall_log_sentence(page->findings, page->options->period));
    for (guint i = 0; i < shown; i++)
        write_stall(page, stall_of_list(list, i));
    if (shown < count)
        page_say(page, page->palette->dim, 0, "... and %u earlier; --top %u shows all",
                 count - shown, count);
}

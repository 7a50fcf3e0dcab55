#include "lockprof/base/names.h"
#include "lockprof/base/terminal.h"
#include "lockprof/diff/digest.h"
#include "lockprof/diff/write.h"
#include "lockprof/report/page.h"

enum {
    NAME_COLUMNS = 36,
    TITLE_COLUMNS = 60,
    STACK_COLUMNS = 61
};

static const char *colour_of(FILE *out, enum verdict verdict)
{
    const struct palette *palette = terminal_palette(out);
    const char *const colours[] = {
        [VERDICT_UNCHANGED] = palette->dim,       [VERDICT_BETTER] = palette->green,
        [VERDICT_WORSE] = palette->red,           [VERDICT_NEW] = palette->red,
        [VERDICT_GONE] = palette->green,          [VERDICT_MOVED] = palette->yellow,
        [VERDICT_INCONCLUSIVE] = palette->yellow,
    };
    return colours[verdict];
}

static void write_paragraph(FILE *out, const char *lead, const char *text)
{
    struct page page = {.out = out, .palette = terminal_palette(out), .margin = ""};
    page_say(&page, "", name_width(lead), "%s%s", lead, text);
}

static void write_row(FILE *out, const char *colour, const char *verdict, const char *name,
                      char *const *cells)
{
    g_autofree char *squeezed = name_squeeze(name, NAME_COLUMNS);
    g_autofree char *padded = name_pad(squeezed, NAME_COLUMNS);
    fprintf(out, "%s%-9s%s %s %12s %12s %7s%s%s\n", colour, verdict, terminal_palette(out)->reset,
            padded, cells[CELL_BEFORE], cells[CELL_AFTER], cells[CELL_CHANGE],
            *cells[CELL_INTERVAL] ? "  " : "", cells[CELL_INTERVAL]);
}

static void write_rows(FILE *out, const GArray *locks, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct diff_lock *lock = &g_array_index(locks, struct diff_lock, i);
        g_auto(GStrv) cells = digest_cells(&lock->judged);
        write_row(out, colour_of(out, lock->verdict), verdict_name(lock->verdict), lock->name,
                  cells);
    }
}

static void write_table(FILE *out, const struct diff *diff, const struct digest *digest)
{
    g_autofree char *interval = g_strdup_printf("%d%% interval", diff->confidence_pct);
    char *const headings[] = {"wait before", "wait after", "change", interval};
    write_row(out, "", "verdict", "lock", headings);
    write_rows(out, diff->locks, digest->shown);
    if (*digest->omitted)
        fprintf(out, "%10s%s\n", "", digest->omitted);
    g_auto(GStrv) cells = digest_cells(&diff->total);
    write_row(out, "", "", "all locks", cells);
    if (digest->other_waits)
        fputs("\n" OTHER_WAITS_CAPTION "\n", out);
    write_rows(out, diff->other_waits, digest->other_waits);
}

static void write_explanation(FILE *out, const struct diff_lock *lock)
{
    const struct palette *palette = terminal_palette(out);
    g_autofree char *name = name_squeeze(lock->name, TITLE_COLUMNS);
    fprintf(out, "\n%s%s%s: %s%s%s\n", palette->bold, name, palette->reset,
            colour_of(out, lock->verdict), verdict_name(lock->verdict), palette->reset);
    if (lock->name_before) {
        g_autofree char *before = name_squeeze(lock->name_before, TITLE_COLUMNS);
        fprintf(out, "  Named %s before.\n", before);
    }
    if (lock->remark)
        write_paragraph(out, "  ", lock->remark);
    g_autoptr(GArray) causes = digest_causes(lock, STACK_COLUMNS);
    for (unsigned i = 0; i < causes->len; i++) {
        const struct cause *cause = &g_array_index(causes, struct cause, i);
        fprintf(out, "  %s %12s -> %-12s  %s\n", cause->role, cause->before, cause->after,
                cause->stack);
    }
}

void diff_write_text(FILE *out, const struct diff *diff, unsigned top)
{
    const struct palette *palette = terminal_palette(out);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autofree char *title = name_ellipsise(diff->sides[side].title, TITLE_COLUMNS);
        g_autofree char *extent = digest_extent(&diff->sides[side]);
        fprintf(out, "%-8s %s (%s)\n", side == BEFORE ? "Before:" : "After:", title, extent);
    }
    g_autofree char *throughput = diff_throughput_text(diff);
    if (throughput)
        write_paragraph(out, "Work:    ", throughput);
    fprintf(out, "Verdict: %s%s%s%s\n", palette->bold, colour_of(out, diff->verdict),
            verdict_name(diff->verdict), palette->reset);
    write_paragraph(out, "         ", diff->headline);

    fputc('\n', out);

    struct digest digest = digest_locks(diff, top);
    write_table(out, diff, &digest);
    for (unsigned i = 0; i < digest.explained; i++)
        write_explanation(out, diff_lock_at(diff, i));
    if (diff->notes->len)
        fputc('\n', out);
    for (unsigned i = 0; i < diff->notes->len; i++)
        write_paragraph(out, "Note: ", diff->notes->pdata[i]);
}

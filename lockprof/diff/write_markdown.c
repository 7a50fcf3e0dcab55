/* GitHub's Markdown, sized for a comment on a pull request. */
#include "lockprof/base/names.h"
#include "lockprof/diff/digest.h"
#include "lockprof/diff/write.h"

enum {
    NAME_COLUMNS = 120
};

static void write_escaped(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool inside_word =
            *at == '_' && at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (*at == '@') /* Outside code it would notify whoever has that name. */
            fputs("<code>@</code>", out);
        else if (strchr("<>&|\\`", *at))
            fprintf(out, "&#%d;", *at);
        else if (strchr("*_[]~$#", *at) && !inside_word)
            fprintf(out, "\\%c", *at);
        else
            fputc(*at, out);
    }
}

/* Renderers disagree on bars, backslashes and tags in a table's code spans: those go as HTML. */
static void write_code(FILE *out, const char *name)
{
    g_autofree char *text = name_ellipsise(name, NAME_COLUMNS);
    if (*text && !strpbrk(text, "`|\\") && !g_regex_match_simple("<\\S", text, 0, 0)) {
        fprintf(out, "`%s`", text);
        return;
    }
    fputs("<code>", out);
    write_escaped(out, text);
    fputs("</code>", out);
}

static void write_cells(FILE *out, const struct diff_change *change)
{
    g_auto(GStrv) cells = digest_cells(change);
    for (int cell = 0; cell < CELL_COUNT; cell++)
        fprintf(out, " | %s", cells[cell]);
    fputs(" |\n", out);
}

static void write_rows(FILE *out, const struct diff *diff, const GArray *locks, unsigned count)
{
    fprintf(out,
            "| verdict | lock | wait before | wait after | change | %d%% interval |\n"
            "|---|---|--:|--:|--:|---|\n",
            diff->confidence_pct);
    for (unsigned i = 0; i < count; i++) {
        const struct diff_lock *lock = &g_array_index(locks, struct diff_lock, i);
        const char *emphasis = lock->matters ? "**" : "";
        fprintf(out, "| %s%s%s | ", emphasis, verdict_name(lock->verdict), emphasis);
        write_code(out, lock->name);
        write_cells(out, &lock->judged);
    }
}

static void write_table(FILE *out, const struct diff *diff, const struct digest *digest)
{
    write_rows(out, diff, diff->locks, digest->shown);
    fputs("| | all locks", out);
    write_cells(out, &diff->total);
    if (*digest->omitted)
        fprintf(out, "\n%s\n", digest->omitted);
    if (digest->other_waits) {
        fputs("\n" OTHER_WAITS_CAPTION "\n\n", out);
        write_rows(out, diff, diff->other_waits, digest->other_waits);
    }
}

static void write_explanation(FILE *out, const struct diff_lock *lock)
{
    fputs("\n#### ", out);
    write_code(out, lock->name);
    fprintf(out, ": %s\n\n", verdict_name(lock->verdict));
    if (lock->name_before) {
        fputs("Named ", out);
        write_code(out, lock->name_before);
        fputs(" before.\n\n", out);
    }
    if (lock->remark) {
        write_escaped(out, lock->remark);
        fputs("\n\n", out);
    }
    fputs("| role | stack | before | after |\n|---|---|--:|--:|\n", out);
    g_autoptr(GArray) causes = digest_causes(lock, NAME_COLUMNS);
    for (unsigned i = 0; i < causes->len; i++) {
        const struct cause *cause = &g_array_index(causes, struct cause, i);
        fprintf(out, "| %s | ", cause->role);
        write_code(out, cause->stack);
        fprintf(out, " | %s | %s |\n", cause->before, cause->after);
    }
}

void diff_write_markdown(FILE *out, const struct diff *diff, unsigned top)
{
    fprintf(out, "### Lock contention: %s\n\n", verdict_name(diff->verdict));
    g_autofree char *throughput = diff_throughput_text(diff);
    if (throughput) {
        write_escaped(out, throughput);
        fputc(' ', out);
    }
    write_escaped(out, diff->headline);
    fputs("\n\n", out);
    struct digest digest = digest_locks(diff, top);
    write_table(out, diff, &digest);
    for (unsigned i = 0; i < digest.explained; i++)
        write_explanation(out, diff_lock_at(diff, i));
    fputc('\n', out);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autofree char *extent = digest_extent(&diff->sides[side]);
        fputs(side == BEFORE ? "- Before is " : "- After is ", out);
        write_code(out, diff->sides[side].title);
        fprintf(out, " (%s).\n", extent);
    }
    for (unsigned i = 0; i < diff->notes->len; i++) {
        fputs("- Note: ", out);
        write_escaped(out, diff->notes->pdata[i]);
        fputc('\n', out);
    }
}

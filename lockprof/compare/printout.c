#include "lockprof/compare/printout.h"

#include "lockprof/base/error.h"
#include "lockprof/base/text.h"
#include "lockprof/diff/request.h"

enum {
    LINES_KEPT = 10,
    MOST_LINE_BYTES = 1 << 20, /* the rest of a longer line is dropped */
    MOST_BYTES_SHOWN = 500,
};

const char *printout_option(enum figure figure)
{
    return figure == FIGURE_WORK ? "--work-pattern" : "--latency-pattern";
}

GRegex *printout_pattern(enum figure figure, const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *pattern = g_regex_new(text, G_REGEX_RAW, 0, &cause);
    if (!pattern)
        fail(error, "%s: %s", printout_option(figure), cause->message);
    return pattern;
}

void printout_init(struct printout *printout, const GRegex *const *patterns)
{
    *printout = (struct printout){0};
    if (patterns)
        memcpy(printout->patterns, patterns, sizeof printout->patterns);
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++)
        printout->unfinished[stream] = g_string_new(NULL);
}

void printout_clear(struct printout *printout)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        g_free(printout->texts[figure]);
    g_queue_clear_full(&printout->last_lines, g_free);
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++)
        g_string_free(printout->unfinished[stream], TRUE);
}

static void end_line(struct printout *printout, GString *line)
{
    if (line->len == 0)
        return;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const GRegex *pattern = printout->patterns[figure];
        g_autoptr(GMatchInfo) match = NULL;
        if (pattern &&
            g_regex_match_full(pattern, line->str, (gssize)line->len, 0, 0, &match, NULL)) {
            g_free(printout->texts[figure]);
            printout->texts[figure] =
                g_match_info_fetch(match, g_regex_get_capture_count(pattern) > 0);
        }
    }
    g_queue_push_tail(&printout->last_lines,
                      g_strndup(line->str, MIN(line->len, MOST_BYTES_SHOWN)));
    if (printout->last_lines.length > LINES_KEPT)
        g_free(g_queue_pop_head(&printout->last_lines));
    g_string_truncate(line, 0);
}

void printout_add(struct printout *printout, int stream, const char *bytes, size_t size)
{
    GString *line = printout->unfinished[stream];
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            end_line(printout, line);
        else if (line->len < MOST_LINE_BYTES)
            g_string_append_c(line, bytes[i]);
    }
}

void printout_end(struct printout *printout)
{
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++)
        end_line(printout, printout->unfinished[stream]);
}

double printout_figure(const struct printout *printout, enum figure figure)
{
    g_autoptr(GString) text = g_string_new(printout->texts[figure]);
    /* Only whole groups of three, so that a decimal comma is refused and not misread. */
    if (g_regex_match_simple("^\\s*\\d{1,3}(,\\d{3})+(\\.\\d*)?\\s*$", text->str, G_REGEX_RAW, 0))
        g_string_replace(text, ",", "", 0);
    char *end;
    double work = g_ascii_strtod(g_strstrip(text->str), &end);
    return *end == '\0' && diff_work_is_valid(work) ? work : 0;
}

void printout_write_last_lines(FILE *out, const struct printout *printout)
{
    for (const GList *line = printout->last_lines.head; line; line = line->next) {
        g_autofree char *shown = text_clean_line(line->data);
        fprintf(out, "  | %s\n", shown);
    }
}

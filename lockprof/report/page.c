#include "lockprof/report/page.h"

#include "lockprof/report/sentences.h"
#include "lockprof/report/wording.h"

enum {
    MAX_TABLE_COLUMNS = 12
};

void page_say(const struct page *page, const char *colour, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = sentence_plain(g_strdup_vprintf(format, arguments), false);
    va_end(arguments);

    int room = PAGE_COLUMNS - name_width(page->margin), column = 0;
    const char *reset = colour[0] ? page->palette->reset : "";
    fprintf(page->out, "%s%s", page->margin, colour);
    for (const char *at = text; at[strspn(at, " ")];) {
        int spaces = (int)strspn(at, " ");
        size_t length = strcspn(at + spaces, " ");
        g_autofree char *whole = g_strdelimit(g_strndup(at + spaces, length), "\t", ' ');
        g_autofree char *word = name_ellipsise(whole, room - MAX(indent, column ? 0 : spaces));
        at += spaces + length;
        if (column > 0 && column + spaces + name_width(word) > room) {
            fprintf(page->out, "%s\n%s%s", reset, page->margin, colour);
            column = 0;
            spaces = indent;
        }
        fprintf(page->out, "%*s%s", spaces, "", word);
        column += spaces + name_width(word);
    }
    fprintf(page->out, "%s\n", reset);
}

void page_tell(const struct page *page, const char *colour, int indent, char *sentence)
{
    if (sentence)
        page_say(page, colour, indent + 2, "%*s%s", indent, "", sentence);
    g_free(sentence);
}

guint page_limit(const struct page *page, const GArray *list, guint usual)
{
    return MIN(list->len, page->options->top ?: usual);
}

guint page_allowance(const struct page *page, guint usual)
{
    return page->options->top
               ?: MAX(1, usual * (MOST_BREVITY + 1 - page->brevity) / (MOST_BREVITY + 1));
}

void page_say_omitted(const struct page *page, const GArray *list, guint shown, const char *things)
{
    if (shown < list->len)
        page_say(page, page->palette->dim, 0, "... and %u more %s%s; --top %u shows all",
                 list->len - shown, things, plural(list->len - shown), list->len);
}

GPtrArray *table_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

void table_add(GPtrArray *table, const char *name, ...)
{
    GPtrArray *row = g_ptr_array_new_with_free_func(g_free);
    va_list cells;
    va_start(cells, name);
    for (const char *cell = name; cell; cell = va_arg(cells, const char *))
        g_ptr_array_add(row, g_strdup(cell));
    va_end(cells);
    g_ptr_array_add(table, row);
}

static const char *cell_at(const GPtrArray *table, guint row, guint column)
{
    const GPtrArray *cells = table->pdata[row];
    return cells->len > 1 ? cells->pdata[column] : "";
}

/* An error follows its value after one space, and is aligned on the left. */
static bool is_error_column(const GPtrArray *table, guint column)
{
    return cell_at(table, 0, column)[0] == '\0';
}

static void measure(const GPtrArray *table, guint columns, bool ends_in_text, int *widths)
{
    int total = 0;
    for (guint column = 0; column < columns; column++) {
        for (guint row = 1; row < table->len; row++)
            widths[column] = MAX(widths[column], name_width(cell_at(table, row, column)));
        if (widths[column] || column == 0)
            widths[column] = MAX(widths[column], name_width(cell_at(table, 0, column)));
        if (widths[column] && column > 0)
            total += is_error_column(table, column) ? 1 : 2;
        total += widths[column];
    }
    /* Names give way; the first column keeps the larger part. */
    int *first = &widths[0], *last = ends_in_text ? &widths[columns - 1] : first;
    for (; total > PAGE_COLUMNS; total--)
        --*(*last * 3 > *first * 2 ? last : first);
}

void table_write(const struct page *page, const GPtrArray *table, bool ends_in_text)
{
    guint columns = ((const GPtrArray *)table->pdata[0])->len;
    int widths[MAX_TABLE_COLUMNS] = {0};
    g_assert(columns <= MAX_TABLE_COLUMNS);
    measure(table, columns, ends_in_text, widths);
    for (guint row = 0; row < table->len; row++) {
        const GPtrArray *cells = table->pdata[row];
        if (cells->len == 1) {
            page_say(page, page->palette->dim, 4, "  %s", (const char *)cells->pdata[0]);
            continue;
        }
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint column = 0; column < columns; column++) {
            if (widths[column] <= 0)
                continue;
            const char *cell = cell_at(table, row, column);
            bool is_error = is_error_column(table, column);
            bool on_left = column == 0 || is_error || (ends_in_text && column + 1 == columns);
            g_autofree char *squeezed = name_squeeze(cell, widths[column]);
            g_autofree char *padded = on_left ? name_pad(squeezed, widths[column]) : NULL;
            int gap = column == 0 ? 0 : is_error ? 1 : 2;
            g_string_append_printf(line, "%*s%s",
                                   gap + (on_left ? 0 : widths[column] - name_width(cell)), "",
                                   padded ?: cell);
        }
        fprintf(page->out, "%s%s%s\n", row ? "" : page->palette->bold, g_strchomp(line->str),
                row ? "" : page->palette->reset);
    }
}

#include "lockprof/html/page.h"

#include "lockprof/base/names.h"
#include "lockprof/base/terminal.h"
#include "lockprof/html/assets.h"
#include "lockprof/html/packed.h"
#include "lockprof/profile/own_code.h"

#include <math.h>
#include <string.h>

/* The form in which a Content-Security-Policy names an inline script or style. */
static void write_hash(FILE *out, const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text));
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *encoded = g_base64_encode(digest, size);
    fprintf(out, " 'sha256-%s'", encoded);
}

static void write_head(FILE *out, const struct page_assets *page)
{
    fputs("<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "base-uri 'none'; form-action 'none'; img-src data:; style-src",
          out);
    write_hash(out, html_style);
    fputs("; script-src", out);
    write_hash(out, page->script);
    if (page->has_charts)
        write_hash(out, html_chart_library);
    fprintf(out,
            "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n<style>%s</style>\n</head>\n",
            page->title, html_style);
}

static void write_footer(FILE *out, const struct page_assets *page)
{
    fputs("<footer>\n<p>Made by lockprof " LOCKPROF_VERSION ".</p>\n", out);
    if (page->has_charts) {
        g_autofree char *licence = g_markup_escape_text(html_chart_licence, -1);
        fprintf(out,
                "<details><summary>Charts are drawn by Chart.js, under the MIT licence</summary>"
                "<pre>%s</pre></details>\n",
                licence);
    }
    fputs("</footer>\n", out);
}

static void begin_data(struct json *json, const char *id)
{
    /* A browser reads the text of a template faster than that of a script. */
    fprintf(json->out, "<template id=\"%s\">", id);
    json->needs_comma = false;
    json_begin_object(json, NULL);
}

static void end_data(struct json *json)
{
    json_end_object(json);
    fputs("</template>\n", json->out);
}

struct json page_begin(FILE *out, const struct page_assets *page)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n", out);
    write_head(out, page);
    fprintf(out, "<body>\n%s%s%s", html_banner_markup, page->markup, html_flame_markup);
    write_footer(out, page);
    struct json json = {.out = out};
    begin_data(&json, "data");
    return json;
}

void page_begin_flame(struct json *json, const struct page_assets *page)
{
    end_data(json);
    if (page->has_charts)
        fprintf(json->out, "<script>%s</script>\n", html_chart_library);
    fprintf(json->out, "<script>%s</script>\n", page->script);
    begin_data(json, "flame-data");
}

void page_end(struct json *json)
{
    end_data(json);
    fputs("</body>\n</html>\n", json->out);
    progress_end();
}

void page_write_frame(struct json *json, const char *key, const struct profile_frame *frame)
{
    if (!frame) {
        json_null(json, key);
        return;
    }
    g_autofree char *name = name_shorten(frame->function);
    json_begin_object(json, key);
    json_string(json, "name", name);
    json_string(json, "file", frame->file);
    json_int(json, "line", frame->line);
    json_end_object(json);
}

void page_write_site(struct json *json, const char *key, const struct profile *profile,
                     uint32_t stack)
{
    page_write_frame(json, key, stack_shown_site(profile, stack));
}

void page_write_estimate(struct json *json, const char *key, struct estimate estimate)
{
    json_begin_array(json, key);
    json_int(json, NULL, estimate.value);
    json_double(json, NULL, estimate_error(estimate));
    json_end_array(json);
}

void page_pack_row(GString *packed, const struct row_key *key, uint32_t stack,
                   struct estimate figure)
{
    packed_add(packed, key->lock);
    packed_add(packed, stack);
    packed_add(packed, key->thread);
    packed_add(packed, key->labels);
    packed_add(packed, MAX(figure.value, 0));
    packed_add(packed, llround(fmin(estimate_error(figure), 0x1p62)));
}

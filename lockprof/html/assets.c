#include "lockprof/html/assets.h"

#define CONTENTS(path) ".incbin \"" path "\"\n"
#define WEB(name) CONTENTS(WEB_DIR "/" name)
#define EMBED(symbol, contents)                                                        \
    __asm__(".pushsection .rodata\n.global " #symbol "\n.hidden " #symbol "\n" #symbol \
            ":\n" contents ".byte 0\n.popsection")

/* Scripts are joined in the order of their dependencies. The last one starts the page. */
/* clang-format off */
#define SHARED_SCRIPTS \
    WEB("dom.js") WEB("units.js") WEB("address.js") WEB("page.js") WEB("table.js") \
    WEB("lock_choice.js") WEB("story.js") WEB("stacks.js") \
    WEB("flame_tree.js") WEB("flame_paint.js") WEB("flame_graph.js")
#define REPORT_SCRIPTS \
    WEB("charts.js") WEB("report_lead.js") WEB("report_tables.js") WEB("report_flame.js") \
    WEB("report_sites.js") WEB("report_waits.js") WEB("report_story.js") WEB("report_time.js") \
    WEB("report_histogram.js") WEB("report_heatmap.js") WEB("report_sampler.js") \
    WEB("report_stalls.js") WEB("report.js")
/* clang-format on */

EMBED(html_style, WEB("theme.css") WEB("page.css") WEB("table.css") WEB("graphs.css")
                      WEB("causes.css") WEB("stalls.css"));
EMBED(html_banner_markup, WEB("banner.html"));
EMBED(html_flame_markup, WEB("flame.html"));
EMBED(html_report_markup, WEB("report.html"));
EMBED(html_report_script, SHARED_SCRIPTS REPORT_SCRIPTS);
EMBED(html_diff_markup, WEB("diff.html"));
EMBED(html_diff_script, SHARED_SCRIPTS WEB("diff_tables.js") WEB("diff_flame.js") WEB("diff.js"));
EMBED(html_chart_library, CONTENTS(CHART_JS));
EMBED(html_chart_licence, CONTENTS(CHART_JS_LICENCE));

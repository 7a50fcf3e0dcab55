/* The files of web/, and Chart.js, as strings. */
#ifndef LOCKPROF_HTML_ASSETS_H
#define LOCKPROF_HTML_ASSETS_H

extern const char html_style[];
extern const char html_banner_markup[];
extern const char html_flame_markup[];
extern const char html_report_markup[];
extern const char html_report_script[];
extern const char html_diff_markup[];
extern const char html_diff_script[];
extern const char html_chart_library[];
extern const char html_chart_licence[];

#endif

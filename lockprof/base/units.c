#include "lockprof/base/units.h"

#include <glib.h>
#include <math.h>

struct unit {
    double size;
    const char *suffix;
};

G_GNUC_PRINTF(1, 2) static struct human human_printf(const char *format, ...)
{
    struct human human;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(human.text, sizeof human.text, format, arguments);
    va_end(arguments);
    return human;
}

/* The first unit in which the value rounds to less than 1000. The smallest has no fractions. */
static struct human in_best_unit(double value, const struct unit *units, size_t count)
{
    size_t best = 0;
    while (best + 1 < count && fabs(value) / units[best].size >= 999.5)
        best++;
    double scaled = value / units[best].size;
    int decimals = fabs(scaled) < 9.995 ? 2 : fabs(scaled) < 99.95 ? 1 : 0;
    return human_printf("%.*f%s", best ? decimals : 0, scaled, units[best].suffix);
}

struct human human_duration(double ns)
{
    static const struct unit units[] = {{1, " ns"},     {1e3, " us"},   {1e6, " ms"},   {1e9, " s"},
                                        {6e10, " min"}, {3.6e12, " h"}, {8.64e13, " d"}};
    return ns == 0 ? human_printf("0") : in_best_unit(ns, units, G_N_ELEMENTS(units));
}

struct human human_count(double count)
{
    static const struct unit units[] = {{1, ""},     {1e3, "k"},  {1e6, "M"}, {1e9, "G"},
                                        {1e12, "T"}, {1e15, "P"}, {1e18, "E"}};
    if (fabs(count) < 9999.5)
        return human_printf(fabs(count) < 100 ? "%.3g" : "%.0f", count);
    return in_best_unit(count, units, G_N_ELEMENTS(units));
}

struct human human_bytes(double bytes)
{
    static const struct unit units[] = {
        {1, " B"}, {0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}};
    return in_best_unit(bytes, units, G_N_ELEMENTS(units));
}

struct human human_percent(double percent)
{
    double size = fabs(percent);
    if (size == 0)
        return human_printf("0%%");
    if (size < 0.005)
        return human_printf(percent > 0 ? "<0.01%%" : ">-0.01%%");
    return human_printf("%.*f%%", size < 0.995 ? 2 : size < 9.95 ? 1 : 0, percent);
}

struct human human_share(double part, double whole)
{
    return whole == 0 ? human_printf("-") : human_percent(100 * part / whole);
}

struct human human_error(double value, double error)
{
    if (error <= 0 || value == 0)
        return (struct human){""};
    double percent = 100 * error / fabs(value);
    if (percent >= 999.5)
        return human_printf("±>999%%");
    /* Rounded up, so that an estimate never looks exact. */
    return human_printf("±%.*f%%", percent < 9.95 ? 1 : 0, fmax(percent, 0.1));
}

struct human human_estimate(struct human (*unit)(double), double value, double error)
{
    struct human spread = human_error(value, error);
    return human_printf("%s%s%s", unit(value).text, spread.text[0] ? " " : "", spread.text);
}

/*
 * Quantities for people, to three figures. Each result is a value that needs no freeing and lasts
 * to the end of the expression: printf("%s", human_duration(wait_ns).text).
 */
#ifndef LOCKPROF_BASE_UNITS_H
#define LOCKPROF_BASE_UNITS_H

struct human {
    char text[40];
};

struct human human_duration(double ns);     /* "850 ns", "12.3 us", "1.50 s", "2.05 h" */
struct human human_count(double count);     /* "7", "0.25", "9999", "12.3k", "4.00M" */
struct human human_bytes(double bytes);     /* "512 B", "1.50 MiB" */
struct human human_percent(double percent); /* "87%", "4.2%", "0.35%", "<0.01%" */

/* `part` as a percentage of `whole`; "-" if that is 0. */
struct human human_share(double part, double whole);

/* Half an interval relative to its value, such as "±4.2%"; "" if it is 0. */
struct human human_error(double value, double error);

/* A quantity and its error: human_estimate(human_duration, 1.5e9, 3e7) is "1.50 s ±2.0%". */
struct human human_estimate(struct human (*unit)(double), double value, double error);

#endif

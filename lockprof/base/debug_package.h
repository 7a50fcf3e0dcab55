/* Where the names of a stripped file can be had. */
#ifndef LOCKPROF_BASE_DEBUG_PACKAGE_H
#define LOCKPROF_BASE_DEBUG_PACKAGE_H

/* "install zstd-dbgsym, or ...", for a path or a file's name. Free it with g_free. */
char *debug_package_advice(const char *file);

#endif

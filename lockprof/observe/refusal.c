#include "lockprof/observe/refusal.h"

#include "lockprof/base/proc.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process's directory belongs to its user; its files belong to root if it is not dumpable. */
struct refusal_facts refusal_facts_of(int32_t pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", proc_live_thread(pid)), *scope = NULL;
    struct stat of_directory = {0}, of_memory = {0};
    stat(directory, &of_directory);
    stat(memory, &of_memory);
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    return (struct refusal_facts){.is_root = geteuid() == 0,
                                  .is_hidden = proc_is_hidden(pid),
                                  .is_other_users = of_directory.st_uid != geteuid(),
                                  .is_protected = of_memory.st_uid != of_directory.st_uid,
                                  .yama_scope = scope ? (int)strtol(scope, NULL, 10) : 0};
}

const char *refusal_text(struct refusal_facts facts)
{
    if (facts.yama_scope >= 3)
        return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot; start it with "
               "'lockprof run' to use the shim";
    if (facts.is_root)
        return "root lacks CAP_SYS_PTRACE here, or a security module forbids it; give the "
               "container --cap-add SYS_PTRACE, or run lockprof outside it";
    if (facts.is_hidden)
        return "it is hidden, as /proc is mounted with hidepid; run as its user, or as root";
    if (facts.is_other_users)
        return "it is another user's; run as that user, or as root";
    if (facts.is_protected)
        return "it is not dumpable, as after a change of user or a set-uid program; run as root";
    if (facts.yama_scope == 2)
        return "kernel.yama.ptrace_scope is 2, which allows only root; run as root";
    if (facts.yama_scope == 1)
        return "kernel.yama.ptrace_scope is 1, which allows only its ancestors; run as root, start "
               "it with 'lockprof run', or set that sysctl to 0";
    return "it has other groups or capabilities, or a security module forbids it; run as root, "
           "and in a container add --cap-add SYS_PTRACE";
}

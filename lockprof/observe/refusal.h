/* Why a process may not be observed, and the way out. */
#ifndef LOCKPROF_OBSERVE_REFUSAL_H
#define LOCKPROF_OBSERVE_REFUSAL_H

#include <stdbool.h>
#include <stdint.h>

struct refusal_facts {
    bool is_root;
    bool is_hidden; /* by hidepid */
    bool is_other_users;
    bool is_protected; /* it is not dumpable, as after a change of user or a set-uid program */
    int yama_scope;    /* kernel.yama.ptrace_scope; 0 without Yama */
};

struct refusal_facts refusal_facts_of(int32_t pid);

/* Completes "cannot observe process N: ...". */
const char *refusal_text(struct refusal_facts facts);

#endif

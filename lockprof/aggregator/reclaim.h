/* Blocks that readers use without a lock, and that are freed once no reader can still have them. */
#ifndef LOCKPROF_AGGREGATOR_RECLAIM_H
#define LOCKPROF_AGGREGATOR_RECLAIM_H

#include <urcu/urcu-bp.h>

/* A block may be used between these two calls, even if it is retired meanwhile. */
void reclaim_read_begin(void);
void reclaim_read_end(void);

/* Frees a block from malloc that starts with `head`, later and on another thread. Never waits. */
void reclaim_retire(struct rcu_head *head);

#endif

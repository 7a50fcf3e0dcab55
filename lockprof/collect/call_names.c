#include "lockprof/collect/call_names.h"

#include "lockprof/analysis/sleep_name.h"
#include "lockprof/base/names.h"

#include <inttypes.h>

char *call_name(const struct profile_frame *frame, struct module_call call)
{
    g_autofree char *name = site_name_of(frame->function, frame->file, frame->line);
    bool has_line = frame->line > 0 && frame->file && frame->file[0];
    /* Without a module it is known only from the call to it. */
    if (has_line || !call.module || strstr(frame->function, "+0x"))
        return g_steal_pointer(&name);
    return g_strdup_printf("%s+0x%" PRIx64, name,
                           module_offset_in_function(call.module, call.offset));
}

char *sleep_class_name(const struct module_call *calls, size_t count, enum lock_kind kind)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(struct module_call));
    for (const struct module_call *call = calls; call < calls + count; call++) {
        size_t depth = 0;
        const struct profile_frame *inlined =
            call->module ? module_frames(call->module, call->offset, &depth) : NULL;
        while (depth-- > 0) {
            g_ptr_array_add(frames, (void *)&inlined[depth]);
            g_array_append_vals(owners, call, 1);
        }
    }
    if (frames->len == 0)
        return g_strdup(NAME_UNKNOWN);
    const struct profile_frame *const *all = (const struct profile_frame *const *)frames->pdata;
    struct sleep_naming naming = sleep_naming_of(all, frames->len, kind);
    if (naming.is_well_known)
        return site_name_of(all[naming.first]->function, NULL, 0);
    GString *name = g_string_new(NULL);
    for (size_t i = naming.first; i < naming.first + naming.count; i++) {
        g_autofree char *site = call_name(all[i], g_array_index(owners, struct module_call, i));
        bool is_repeated = i > naming.first && g_str_has_prefix(site, all[i - 1]->module) &&
                           site[strlen(all[i - 1]->module)] == '+';
        g_string_append_printf(name, "%s%s", i > naming.first ? " < " : "",
                               site + (is_repeated ? strlen(all[i - 1]->module) : 0));
    }
    return g_string_free(name, FALSE);
}

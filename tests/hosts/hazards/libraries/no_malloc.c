/* An allocator that ends the process if the shim is anywhere among its callers. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static _Unwind_Reason_Code refuse_shim(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    Dl_info module;
    if (dladdr((void *)_Unwind_GetIP(context), &module) && strstr(module.dli_fname, "-shim.so"))
        _exit(98);
    return _URC_NO_REASON;
}

void *malloc(size_t size)
{
    _Unwind_Backtrace(refuse_shim, NULL);
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    _Unwind_Backtrace(refuse_shim, NULL);
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    _Unwind_Backtrace(refuse_shim, NULL);
    return __libc_realloc(block, size);
}

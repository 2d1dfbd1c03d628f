/* Named regions of a program, such as time steps or epochs, for C and C++. In a trace, a region is
 * a call, and the I/O that it holds is beneath it.
 *
 *     iotrail_region_begin("checkpoint");
 *     write_checkpoint();
 *     iotrail_region_end("checkpoint");
 *
 * There is nothing to link (but -ldl before glibc 2.34), and this file may be copied into a
 * project. In a program that is not traced, each mark tests one variable. */
#ifndef IOTRAIL_REGION_H
#define IOTRAIL_REGION_H

#include <dlfcn.h>

/* The caller is then the site of the mark, and -finstrument-functions sees nothing of this file. */
#define IOTRAIL_INLINE __inline__ __attribute__((always_inline, artificial, no_instrument_function))

/* A weak reference would be simpler, but is bound for good when a non-PIE program is linked. */
static IOTRAIL_INLINE void iotrail_region_mark(int begins, const char *name)
{
    static int is_untraced;
    static void *found;
    void (*mark)(int, const char *);
    void *address;

    if (__atomic_load_n(&is_untraced, __ATOMIC_RELAXED))
        return;
    address = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (!address) {
        /* A null handle is RTLD_DEFAULT, which has that name only under _GNU_SOURCE. */
        address = dlsym(address, "iotrail_mark_region");
        if (!address) {
            dlerror();
            __atomic_store_n(&is_untraced, 1, __ATOMIC_RELAXED);
            return;
        }
        __atomic_store_n(&found, address, __ATOMIC_RELAXED);
    }
    __builtin_memcpy(&mark, &address, sizeof mark);
    mark(begins, name);
    /* A tail call would lose the site. */
    __asm__ __volatile__("");
}

/* The name is copied. The region belongs to this thread, and may outlive the calling function. */
static IOTRAIL_INLINE void iotrail_region_begin(const char *name)
{
    iotrail_region_mark(1, name);
}

/* Ends this thread's innermost region of that name, if there is one. */
static IOTRAIL_INLINE void iotrail_region_end(const char *name)
{
    iotrail_region_mark(0, name);
}

#ifdef __cplusplus
namespace iotrail
{

/* A region that ends with its scope. The name must last as long. */
class region
{
  public:
    IOTRAIL_INLINE explicit region(const char *name) : name_(name)
    {
        iotrail_region_begin(name_);
    }
    IOTRAIL_INLINE ~region()
    {
        iotrail_region_end(name_);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    const char *name_;
};

} // namespace iotrail
#endif

#undef IOTRAIL_INLINE
#endif

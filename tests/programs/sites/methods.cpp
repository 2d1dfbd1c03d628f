// Each call names the file after the comment that marks its line.
#include <unistd.h>

namespace store
{

template <typename T> struct Writer {
    __attribute__((noinline)) bool save(T mode) const
    {
        return access("method", mode) == 0; /* method */
    }
    __attribute__((always_inline)) bool check(T mode) const
    {
        return access("inlined", mode) == 0; /* inlined */
    }
};

static __attribute__((noinline)) bool local(int mode)
{
    return access("local", mode) == 0; /* local */
}

} // namespace store

int main(int argc, char ** /*argv*/)
{
    const store::Writer<int> writer;
    return writer.save(argc) || writer.check(argc) || store::local(argc) ? 1 : 0;
}

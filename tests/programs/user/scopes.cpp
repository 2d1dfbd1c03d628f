// An exception passes through a region and two functions.
#include <iotrail/region.h>

#include <unistd.h>

namespace model
{

__attribute__((noinline)) void fail(int code)
{
    const iotrail::region scope("failing");
    if (access("inside", F_OK) != 0)
        throw code;
}

__attribute__((noinline)) void advance()
{
    fail(1);
}

} // namespace model

int main()
{
    try {
        model::advance();
    } catch (int) {
        return access("outside", F_OK) == 0 ? 1 : 0;
    }
    return 1;
}

/* Finds functions of later versions by name, as a binding does, and calls them if they are there.
 */
#include "common.h"

#include <dlfcn.h>

int main(void)
{
    hid_t file = create_file("missing.h5");
    hid_t (*create_events)(void) = dlsym(RTLD_DEFAULT, "H5EScreate");
    void *(*object_of)(hid_t) = dlsym(RTLD_DEFAULT, "H5VLobject");
    CHECK(create_events && create_events() == -1);
    CHECK(object_of && object_of(file) == NULL);
    OK(H5Fclose(file));
}

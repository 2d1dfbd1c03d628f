#include "base/path.h"

#include <stdbool.h>
#include <string.h>

size_t path_join(char *out, const char *directory, size_t directory_length, const char *path,
                 size_t path_length)
{
    bool absolute = path_length && path[0] == '/';
    bool rooted = absolute || directory_length;
    size_t length = absolute || (directory_length == 1 && *directory == '/') ? 0 : directory_length;
    if (length)
        memcpy(out, directory, length);

    bool leading = rooted && !memmem(out, length, "/..", 3);
    for (const char *end = path + path_length; path < end;) {
        const char *slash = memchr(path, '/', (size_t)(end - path));
        size_t part = (size_t)((slash ? slash : end) - path);
        if (leading && part == 2 && path[0] == '.' && path[1] == '.') {
            while (length && out[--length] != '/')
                continue;
        } else if (part && (part > 1 || path[0] != '.')) {
            if (rooted || length)
                out[length++] = '/';
            memcpy(out + length, path, part);
            length += part;
            leading = false;
        }
        path += part + (slash != NULL);
    }
    if (!length)
        out[length++] = rooted ? '/' : '.';
    out[length] = '\0';
    return length;
}

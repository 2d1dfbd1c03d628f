/* An event with all that it points to, laid out in words, so that it outlasts its cursor's next
 * step and can be moved. It has no `parent`, only its id. */
#pragma once

#include <iotrail/event.h>

size_t flat_event_words(const struct iotrail_event *event);
/* Returns the word after it. */
uint64_t *flat_event_put(uint64_t *words, const struct iotrail_event *event);
/* Makes it usable where it now lies, and moves `*words` past it. */
const struct iotrail_event *flat_event_take(uint64_t **words);

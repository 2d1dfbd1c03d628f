#include "import/lanes.h"

struct writer_stream *lane_for(struct lanes *lanes, int64_t start, int64_t end)
{
    size_t lane = 0;
    while (lane < lanes->count && lane < MAX_LANES - 1 && lanes->ends[lane] > start)
        lane++;
    if (lane == lanes->count)
        lanes->streams[lanes->count++] = writer_stream(lanes->process, 0);
    lanes->ends[lane] = end;
    return lanes->streams[lane];
}

void lanes_close(struct lanes *lanes)
{
    while (lanes->count)
        writer_close_stream(lanes->streams[--lanes->count]);
}

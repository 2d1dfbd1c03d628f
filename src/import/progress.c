#include "import/progress.h"

struct import_progress import_progress;

// Everything that programs expect here is part of the runtime header.
#include "musa_runtime.h"

// Direct CONV. The name of the vendor's header is not published.
#include "sqmma.h"

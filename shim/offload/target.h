// The callbacks of target regions, their operations and their tasks.
#ifndef OMPTEL_TARGET_H
#define OMPTEL_TARGET_H

#include "../memory/layout.h"
#include "../ompt/ompt.h"

enum callbacks target_register(ompt_set_callback set);

#endif

// The callbacks of target regions, their operations and their tasks.
#ifndef OMPTEL_TARGET_H
#define OMPTEL_TARGET_H

#include "layout.h"
#include "ompt.h"

enum callbacks target_register(ompt_set_callback set);

#endif

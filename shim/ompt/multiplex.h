// Runs another OMPT tool beside this one, since a runtime takes only one.
#ifndef OMPTEL_MULTIPLEX_H
#define OMPTEL_MULTIPLEX_H

#include "ompt.h"

#include <stdbool.h>

// Starts the tool that the runtime would have chosen without this one. Returns NULL if none.
// The caller is a code address in whatever has started this one.
struct ompt_start_tool_result *multiplex_start_other(unsigned version, const char *runtime,
                                                     const void *caller);
// Returns one tool that stands for both.
struct ompt_start_tool_result *multiplex(struct ompt_start_tool_result *our_tool,
                                         struct ompt_start_tool_result *other_tool);
// Says whether OMPT's device tracing is free for this tool. It is if there is no other tool.
bool multiplex_leaves_devices_to_us(void);

#endif

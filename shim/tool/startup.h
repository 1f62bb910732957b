// Works around two faults in how LLVM's runtimes start a tool.
#ifndef OMPTEL_STARTUP_H
#define OMPTEL_STARTUP_H

// For ompt_start_tool, when it accepts. The address is any in the runtime, such as its version's.
void startup_begin(const void *in_runtime);
// For the tool's initializer.
void startup_end(void);

#endif

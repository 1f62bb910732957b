// Keeps three habits of AMD's runtime from harming a program whose devices are traced.
#ifndef OMPTEL_DEVICETRACE_AMD_H
#define OMPTEL_DEVICETRACE_AMD_H

// Call it once tracing has started. From then on, the first function is called before the runtime
// unregisters an offload image, and the second afterwards.
void amd_guard(void (*before_unregistering)(void), void (*after_unregistering)(void));
// Says that the calling thread is the program's, and not the one that delivers records.
void amd_note_program_thread(void);

#endif

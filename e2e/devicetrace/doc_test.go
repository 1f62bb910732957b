// Package devicetrace_test runs offload programs on the host plugin, through a double of the device
// tracing in AMD's OpenMP runtime. No test here has met an AMD GPU.
package devicetrace_test

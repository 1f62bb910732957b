package shim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// DeviceTimeFinding says whether a traced program would get the GPU's own times here. With neither
// Works nor Trouble, none are to be expected.
type DeviceTimeFinding struct {
	Works, Trouble bool
	// Text is one line. Fix goes with Trouble.
	Text, Fix string
}

// The exit statuses of cupti/probe.c.
const (
	probeNoGPU   = 10
	probeTrouble = 11
)

// probePatience allows for a driver that has to wake several GPUs first.
const probePatience = 30 * time.Second

// DiagnoseDeviceTime says which source would be used, and why. It tries CUPTI with the libraries in
// libDir, and looks for OMPT's device tracing in the libraries that the program loads, if any.
func DiagnoseDeviceTime(ctx context.Context, libDir string, wanted bool, libraries ...string) DeviceTimeFinding {
	if !wanted {
		return DeviceTimeFinding{Text: "it is not read, because OMPTEL_DEVICE_TIME is off"}
	}
	finding, runtime := diagnoseCUPTI(ctx, libDir), tracingRuntime(libraries)
	switch {
	case finding.Works && runtime != "":
		finding.Text += "; " + runtime + " offers OMPT's device tracing too, which is used only if the program leaves the NVIDIA GPU alone, since CUPTI also sees CUDA libraries"
	case finding.Works:
	case runtime != "":
		finding.Text = "an AMD GPU's own times come from OMPT's device tracing, which " + runtime + " offers; " + finding.Text
		finding.Works = !finding.Trouble
	case len(libraries) == 0:
		finding.Text += "; name a program to learn whether its runtime times AMD GPUs"
	case exists("/dev/kfd") && !finding.Trouble:
		finding = DeviceTimeFinding{
			Trouble: true,
			Text:    "the program's OpenMP runtime has no device tracing, so this AMD GPU's own times are not recorded",
			Fix:     "build the program with the compiler of ROCm or AOMP, or set OMPTEL_DEVICE_TIME=off",
		}
	default:
		finding.Text += "; the program loads no OpenMP runtime that has device tracing for AMD GPUs"
	}
	return finding
}

// tracingRuntime returns the OpenMP library that knows the entry points' names, or "". Asking it
// would take a device, which a runtime prepares only for a program's image.
func tracingRuntime(libraries []string) string {
	for _, path := range libraries {
		name := filepath.Base(path)
		if !strings.HasPrefix(name, "libomptarget") && !strings.HasPrefix(name, "libcray") {
			continue
		}
		if content, err := os.ReadFile(path); err == nil && bytes.Contains(content, []byte("ompt_start_trace\x00")) {
			return path
		}
	}
	return ""
}

func diagnoseCUPTI(ctx context.Context, libDir string) DeviceTimeFinding {
	switch {
	case exists(filepath.Join(libDir, "libomptel-cupti.so")):
		return probeCUPTI(ctx, filepath.Join(libDir, "omptel-cupti-probe"))
	case exists("/dev/nvidiactl") || exists("/dev/dxg"):
		return DeviceTimeFinding{
			Trouble: true,
			Text:    "omptel was built without CUPTI's headers, so the NVIDIA GPU's own times are not recorded",
			Fix:     "build again with `make build CUPTI_INCLUDE=/path/to/the/headers`",
		}
	default:
		return DeviceTimeFinding{Text: "there is no NVIDIA GPU here, and omptel was built without CUPTI"}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func probeCUPTI(ctx context.Context, probe string) DeviceTimeFinding {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	command := exec.CommandContext(ctx, probe)
	command.WaitDelay = time.Second
	output, err := command.Output()
	text := strings.Join(strings.Fields(string(output)), " ")
	if err == nil {
		return DeviceTimeFinding{Works: true, Text: "kernels and copies get the GPU's own times from CUPTI: " + text}
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && exit.ExitCode() == probeNoGPU:
		return DeviceTimeFinding{Text: "CUPTI is not used, because " + text}
	case exited && exit.ExitCode() == probeTrouble:
	default:
		text = fmt.Sprintf("trying CUPTI failed (%s: %v)", probe, errors.Join(ctx.Err(), err))
	}
	return DeviceTimeFinding{
		Trouble: true,
		Text:    strings.ReplaceAll(text, "\n", ", "),
		Fix:     "point CUDA_HOME at a CUDA 12 or 13 that the driver supports and run no other profiler, or set OMPTEL_DEVICE_TIME=off",
	}
}

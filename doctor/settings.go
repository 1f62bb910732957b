package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/untraced"
)

const toolLibrary = "libomptel.so"

func isDisabled(variable string) bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv(variable)), "disabled")
}

func (e *examination) checkSettings() {
	const topic = "settings"
	for _, problem := range e.Problems {
		e.report(Finding{Warning, topic, problem, "correct the variable, or unset it"})
	}
	settings := e.Settings
	keepsNothing := settings.Sampler.Ratio == 0
	if settings.Sampler.ParentBased && settings.Parent.IsValid() {
		keepsNothing = !settings.Parent.IsSampled()
	}
	switch {
	case settings.Disabled && !settings.Traces(settings.Launch.Rank):
		e.report(Finding{Note, topic, fmt.Sprintf("OMPTEL_RANKS leaves out rank %d, which this process would be", settings.Launch.Rank), ""})
	case settings.Disabled:
		e.report(Finding{Failure, topic, "tracing is switched off", "unset OTEL_SDK_DISABLED and OTEL_TRACES_EXPORTER"})
	case keepsNothing && settings.Metrics == nil: // metrics are summed before any sampling
		e.report(Finding{Failure, topic, "the trace sampler would drop every span of this run",
			"set OTEL_TRACES_SAMPLER=always_on, or pass a TRACEPARENT that is sampled"})
	}
	if cause, applies := untraced.ToolsSwitchedOff(os.Getenv("OMP_TOOL")); applies {
		e.report(Finding{Failure, topic, cause.Text, cause.Fix})
	}
	if isDisabled("OMP_TARGET_OFFLOAD") {
		e.report(Finding{Failure, topic, "OMP_TARGET_OFFLOAD=disabled runs target regions on the host, where they are not reported",
			"unset OMP_TARGET_OFFLOAD"})
	}
}

func (e *examination) checkLibrary() {
	const topic = "library"
	library := filepath.Join(e.LibraryFolder, toolLibrary)
	fix := "use `omptel run`, or set OMP_TOOL_LIBRARIES=" + library
	tools := filepath.SplitList(os.Getenv("OMP_TOOL_LIBRARIES"))
	at := slices.IndexFunc(tools, func(tool string) bool { return filepath.Base(tool) == toolLibrary })
	if _, err := os.Stat(filepath.Join(e.LibraryFolder, preload.Helper)); err != nil {
		e.report(Finding{Warning, topic, preload.Helper + " is missing, so `omptel run` cannot help libomptarget find libomp.so", "install again"})
	}
	ours, err := os.Stat(library)
	switch {
	case err != nil:
		e.report(Finding{Failure, topic, library + " is missing", "install again; bin/ and lib/ must stay side by side"})
	case len(tools) == 0:
		e.report(Finding{OK, topic, library + "; without `omptel run`, name it in OMP_TOOL_LIBRARIES", ""})
	case at != 0:
		e.report(Finding{Warning, topic, fmt.Sprintf("OMP_TOOL_LIBRARIES begins with %q, and a runtime starts only one tool", tools[0]), fix})
	case tools[0] == toolLibrary:
		e.report(Finding{Warning, topic, "OMP_TOOL_LIBRARIES has no folder, so the library must be on the loader's path", fix})
	default:
		if named, err := os.Stat(tools[0]); err != nil {
			e.report(Finding{Failure, topic, fmt.Sprintf("OMP_TOOL_LIBRARIES names %q, which does not exist", tools[0]), fix})
		} else if !os.SameFile(named, ours) {
			e.report(Finding{Warning, topic, fmt.Sprintf("OMP_TOOL_LIBRARIES names another installation, %q", tools[0]), fix})
		} else {
			e.report(Finding{OK, topic, library + " is in OMP_TOOL_LIBRARIES", ""})
		}
	}
}

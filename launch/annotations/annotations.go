package annotations

import (
	"os"
	"slices"
	"strings"

	"github.com/omptel/omptel/launch/program"
)

// Library is the file, among omptel's libraries, that the variables name.
const Library = "libomptel-annotations.so"

const (
	nvtxVariable = "NVTX_INJECTION64_PATH"
	// Kokkos reads the first of these from version 3.7 on, and from then on warns of the second.
	kokkosVariable    = "KOKKOS_TOOLS_LIBS"
	oldKokkosVariable = "KOKKOS_PROFILE_LIBRARY"

	// fenceForTools came with Kokkos 3.4, together with the way for a tool to decline fences.
	fenceForTools = "_ZN6Kokkos5Tools12Experimental4Impl18tool_invoked_fenceEj"
)

// Variables returns those to set to the library's path. A variable that the user has set is left
// out, even if it is empty. kokkos is the file that holds the command's Kokkos, or "" if none is known.
func Variables(library string, command []string, kokkos string) (names []string) {
	if _, isSet := os.LookupEnv(nvtxVariable); !isSet {
		names = append(names, nvtxVariable)
	}
	// Kokkos takes a semicolon for a separator.
	if hasKokkosTool(library, command) || strings.Contains(library, ";") {
		return names
	}
	if name := variableOf(kokkos); name != "" {
		names = append(names, name)
	}
	return names
}

// hasKokkosTool does not count the library itself, which an outer `omptel run` may have named.
func hasKokkosTool(library string, command []string) bool {
	tool, hasNew := os.LookupEnv(kokkosVariable)
	_, hasOld := os.LookupEnv(oldKokkosVariable)
	return hasOld || hasNew && tool != library ||
		slices.ContainsFunc(command, func(word string) bool { return strings.HasPrefix(word, "--kokkos-tools-lib") })
}

// FindKokkos returns the file that holds a program's Kokkos: a library named after it, or the executable.
func FindKokkos(executable string, libraries program.Libraries) (string, bool) {
	var files []string
	for _, library := range libraries {
		if strings.Contains(library.Stem(), "kokkos") {
			files = append(files, library.Path)
		}
	}
	for _, file := range append(files, executable) {
		if program.Mentions(file, "Raised by Kokkos::initialize") {
			return file, true
		}
	}
	return "", false
}

// variableOf returns "" for a Kokkos that would print or fence because it was given a tool.
func variableOf(kokkos string) string {
	switch {
	case kokkos == "": // a script or an interpreter may still come to one
		return kokkosVariable
	case !program.Imports(kokkos, "dlopen"): // it is linked statically, or built to take no tool
		return ""
	case program.Mentions(kokkos, "kokkos-tools is disabled"), program.Mentions(kokkos, "KokkosP: Library Loaded"):
		return ""
	case program.Mentions(kokkos, kokkosVariable):
		return kokkosVariable
	case program.Exports(kokkos, fenceForTools), program.Contains(kokkos, fenceForTools):
		return oldKokkosVariable
	default:
		return ""
	}
}

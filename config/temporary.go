package config

import (
	"path/filepath"
	"strings"
)

// TemporaryFolder begins the name of the folder in which `omptel run --report` keeps spans until it ends.
const TemporaryFolder = "omptel-report-"

// KeepsFile says that there is a trace file, and that it outlasts the run.
func (c Config) KeepsFile() bool {
	return c.File != "" && !strings.HasPrefix(filepath.Base(filepath.Dir(c.File)), TemporaryFolder)
}

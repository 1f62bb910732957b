package sidecar

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/omptel/omptel/config"
)

// greeting names the run, and says how to look at it.
func greeting(cfg config.Config, pid int) string {
	line := "run " + cfg.Launch.RunID + " has begun"
	switch {
	case cfg.KeepsFile():
		return fmt.Sprintf("%s; follow it with `omptel status %s`, and see the results with `omptel report %[2]s`", line, shellWord(pathOfAllFiles(cfg, pid)))
	case cfg.Collector != nil:
		return fmt.Sprintf("%s; in Jaeger, search for the tag omptel.run.id=%s", line, cfg.Launch.RunID)
	}
	return line
}

// pathOfAllFiles is the process's own file, or the nearest folder that has the other ranks' files too.
func pathOfAllFiles(cfg config.Config, pid int) string {
	if cfg.Launch.Size == 1 {
		return cfg.File
	}
	next := cfg.Launch
	next.Rank++
	folder, other := filepath.Dir(cfg.File), cfg.FileOf(pid+1, next)
	for folder != filepath.Dir(folder) && !strings.HasPrefix(other, folder+"/") {
		folder = filepath.Dir(folder)
	}
	return folder
}

// shellWord quotes a path unless every shell takes it as it is.
func shellWord(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
